import jax
import jax.numpy as jnp
import pytest

from advjax.engine.program import flatten


def names(program):
    return [op.primitive.name for op in program.ops]


def test_repeated_and_unused_work_is_dropped():
    def function(x):
        jnp.cos(x)
        return jax.jit(jnp.sin)(x) + jnp.sin(x)

    assert names(flatten(jax.make_jaxpr(function)(1.0))) == ["sin", "add"]


def test_hoisting_separates_the_work_and_keeps_the_answer():
    def function(a, x):
        return jnp.exp(a) * x + a

    program = flatten(jax.make_jaxpr(function)(1.0, 1.0))
    early, late = program.hoist(program.inputs[:1], lambda op: False)
    assert (names(early), names(late)) == (["exp"], ["mul", "add"])
    assert late(*early(jnp.float32(2)), jnp.float32(3))[0] == pytest.approx(function(2.0, 3.0))
