import jax
import jax.numpy as jnp
import numpy as np
import pytest

import advjax as aj
from advjax.engine import streams
from advjax.engine.program import Program, flatten
from advjax.engine.scalars import Scalariser
from advjax.engine.shortcuts import simplified, skipping_silent_noise

uniform = jax.random.uniform
WORDS = np.random.default_rng(0).integers(2**64, size=500, dtype=np.uint64)

# Each maps a setting and a key to a number. With it is how many floors must stay.
FLOORS = [
    (lambda c, k: uniform(k), 0),
    (lambda c, k: uniform(k, dtype="float32", minval=-3, maxval=0.1), 0),
    (lambda c, k: uniform(k, minval=2, maxval=1), 1),
    (lambda c, k: uniform(k, minval=c, maxval=5), 1),
    (lambda c, k: jax.lax.max(jnp.asarray(1.0) - 2, 1 - 2 * uniform(k)), 0),
    (lambda c, k: jax.lax.max(jnp.asarray(1.0) - 1.5, 1 - 2 * uniform(k)), 1),
    (lambda c, k: jax.lax.max(jnp.asarray(1.0) - 1, (uniform(k) - 0.5) * (uniform(k) - 0.7)), 1),
    (lambda c, k: 0 - c * 1 + 1 / (uniform(k) + 0) - 0, 0),
]


def as_scalars(function):
    program = flatten(jax.make_jaxpr(function)(np.float64(1), streams.to_key(jnp.uint64(0))))
    setting, key = program.inputs
    scalariser = Scalariser(program, [key])
    (word,) = scalariser.split_input(key)
    scalariser.rebuild()
    outputs = [scalariser.whole(program.outputs[0])]
    return simplified(Program([setting, word], scalariser.builder.ops, outputs))


def assert_same(program, function, setting):
    found = jax.jit(jax.vmap(program.__call__, (None, 0)))(setting, WORDS)[0]
    expected = jax.vmap(lambda word: function(setting, streams.to_key(word)))(WORDS)
    np.testing.assert_allclose(found, expected, atol=4 * np.finfo(found.dtype).eps)


@pytest.mark.parametrize(("function", "floors"), FLOORS)
def test_only_floors_that_no_draw_goes_below_are_dropped(function, floors, x64):
    program = as_scalars(function)
    assert sum(op.primitive.name in ("max", "lt") for op in program.ops) == floors
    assert_same(program, function, 0.3)


@pytest.mark.parametrize(
    ("function", "skips"),
    [
        (lambda c, k: 1 + c * jax.random.normal(k), 1),
        (lambda c, k: uniform(k) + c * uniform(k) ** 2, 0),  # The draw is needed anyway.
        (lambda c, k: c * (c + uniform(k)), 0),
    ],
)
def test_noise_is_skipped_only_at_a_level_of_0(function, skips, x64):
    program = as_scalars(function)
    program = skipping_silent_noise(program, program.inputs[1])
    assert sum(op.primitive.name == "unless_silent" for op in program.ops) == skips
    for level in (0.0, 1e-300, -2.0):
        assert_same(program, function, level)


def test_a_print_runs_where_it_was_written():
    seen = []

    class Chatty(aj.QLearning):
        def prepare(self, env):
            return Chatty(1.0, aj.Quadratic().prepare(env.states, env.actions))

        def init(self, key):
            jax.debug.callback(lambda: seen.append("init"))
            return super().init(key)

        def update(self, *given):
            jax.debug.callback(lambda: seen.append("update"))
            return super().update(*given)

    aj.run(aj.LQR(), Chatty(), learners=1, steps=3)
    jax.effects_barrier()
    assert seen == ["init", "update", "update", "update"]
