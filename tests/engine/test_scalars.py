import jax
import jax.numpy as jnp
import numpy as np
import pytest

from advjax.engine import streams
from advjax.engine.program import Program, flatten
from advjax.engine.scalars import Scalariser

# Each maps a [2, 3] array and a key to a [2, 3] array.
SPLITTABLE = [
    lambda x, k: jnp.tanh(x) * x[:, :1] - x.max(),
    lambda x, k: x @ (x.T @ x) / 9,
    lambda x, k: jnp.einsum("bi,bj,bj->bi", x, x, x[::-1]) / 9,
    lambda x, k: jnp.concatenate([x[:, 2:], x[:, :0], x[:, ::2]], 1),
    lambda x, k: jnp.stack(jnp.split(x.ravel(), 3), 1),
    lambda x, k: jnp.stack([*x][::-1]),
    lambda x, k: jax.lax.reshape(x, (2, 3), (1, 0)),
    lambda x, k: jnp.where((x > 0).any(0, keepdims=True), x, x.prod(1, keepdims=True)),
    lambda x, k: jnp.eye(2) @ jnp.clip(x, -0.5, np.array([[0.1, 0.2, 0.3]])),
    lambda x, k: jax.nn.relu(x) + jax.nn.softplus(x).mean(0, keepdims=True),
    lambda x, k: x + jax.random.normal(jax.random.split(k, (2, 2))[1, 0], x.shape),
    lambda x, k: x + jax.random.uniform(jax.random.fold_in(k, 7), (1, 3), "float32").astype(float),
    lambda x, k: x * jax.random.randint(k, x.shape, 1, 3),
    lambda x, k: x.at[1, -1].set(x[0, 0]).at[0].add(x[1]).at[:, np.array([0, 2])].add(x[:, :2]),
    lambda x, k: x[:, np.array([2, 2, 0])] + jax.grad(lambda y: (y[0, 1] * y[1, :2]).sum())(x),
    lambda x, k: jax.lax.dynamic_update_slice(x, jax.lax.dynamic_slice(x, (0, 5), (1, 2)), (1, 0)),
]
OTHERS = [
    lambda x, k: (
        x.at[np.array([0, 0])].add(x) + x.at[np.array([1, 7])].get(mode="fill", fill_value=2)
    ),
    lambda x, k: x.at[0, 1].apply(jnp.cos).at[1, x[0].argmax()].apply(jnp.exp),
    lambda x, k: jnp.sort(x, 1) + jnp.cumsum(x, 0),
    lambda x, k: x.at[0, x[1].argmax()].add(1),
    lambda x, k: x + jax.random.uniform(k, (50, 2, 3)).sum(0),
    lambda x, k: jax.lax.fori_loop(
        0, 3, lambda i, y: y * jax.random.uniform(jax.random.fold_in(k, i)), x
    ),
    lambda x, k: jax.lax.cond(x.sum() > 0, jnp.sin, jnp.cos, x),
    lambda x, k: x + jax.random.uniform(jax.random.key(3), x.shape),
    lambda x, k: x + jax.vmap(lambda key: jax.random.uniform(key, (3,)))(jax.random.split(k)),
    lambda x, k: x + jax.lax.bitcast_convert_type(jnp.sign(x), np.uint32)[..., 1] / 2**32,
]


def rewritten(function, x, key):
    program = flatten(jax.make_jaxpr(function)(x, key))
    scalariser = Scalariser(program, program.inputs)
    inputs = [scalar for value in program.inputs for scalar in scalariser.split_input(value)]
    scalariser.rebuild()
    outputs = list(scalariser.elements(program.outputs[0]).flat)
    return Program(inputs, scalariser.builder.ops, outputs).only(outputs)


def assert_same(function, seed):
    x, word = np.random.default_rng(seed).normal(size=(2, 3)), jnp.uint64(seed)
    program = rewritten(function, x, key := streams.to_key(word))
    np.testing.assert_allclose(
        program(*x.ravel(), word), function(jnp.array(x), key).ravel(), 1e-12, 1e-14
    )
    return program


@pytest.mark.parametrize("function", SPLITTABLE)
def test_small_arrays_become_scalars(function, x64):
    program = assert_same(function, 1)
    assert {value.shape for op in program.ops for value in op.outputs} <= {()}


@pytest.mark.parametrize("seed", range(len(OTHERS)))
def test_any_mixture_of_operations_keeps_its_meaning(seed, x64):
    chosen = [*np.random.default_rng(seed).choice(SPLITTABLE, 3), OTHERS[seed], SPLITTABLE[seed]]

    def chain(x, key):
        for function in chosen:
            x = function(x, key)
        return x

    assert_same(chain, seed)
