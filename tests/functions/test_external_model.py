import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen

import advjax as aj

PLANE = aj.Box(-1, [1, 1])


class Linen(linen.Module):
    outputs: int

    @linen.compact
    def __call__(self, x):
        for _ in range(2):
            x = linen.silu(linen.Dense(32)(x))
        return linen.Dense(self.outputs)(x)


def flax_nnx():
    """NNX uses JAX's private names, so it can lag behind the newest JAX."""
    return pytest.importorskip("flax.nnx", exc_type=ImportError)


def from_nnx(build):
    flax_nnx()
    return aj.ExternalModel.from_nnx(build)


def with_nnx(inputs, outputs, rngs):
    nnx = flax_nnx()
    first, last = nnx.Linear(inputs, 32, rngs=rngs), nnx.Linear(32, outputs, rngs=rngs)
    return nnx.Sequential(first, nnx.silu, nnx.Linear(32, 32, rngs=rngs), nnx.silu, last)


def with_equinox(inputs, outputs, key):
    return eqx.nn.MLP(inputs, outputs, 32, 2, jax.nn.silu, key=key)


MODELS = {
    "linen": lambda: aj.ExternalModel.from_linen(Linen),
    "nnx": lambda: from_nnx(with_nnx),
    "equinox": lambda: aj.ExternalModel.from_equinox(with_equinox),
}
ITSELF = {
    "linen": lambda key, x: Linen(3).apply(Linen(3).init(key, x), x),
    "nnx": lambda key, x: with_nnx(2, 3, flax_nnx().Rngs(key))(x),
    "equinox": lambda key, x: with_equinox(2, 3, key)(x),
}


@pytest.mark.parametrize("library", MODELS)
def test_the_outputs_are_the_librarys_own(library):
    function = MODELS[library]().prepare(PLANE, aj.Discrete(3))

    def both(key, x):
        weights = function.init(key)
        return jnp.stack([function(weights, x, u) for u in range(3)]), ITSELF[library](key, x)

    np.testing.assert_allclose(*jax.jit(both)(jax.random.key(3), jnp.array([0.3, -0.8])), 1e-5)


@pytest.mark.parametrize("library", ["linen", "equinox"])
def test_a_model_swings_up_the_pendulum_and_is_saved(library, tmp_path):
    learner, xs = aj.DeepAdvantageUpdating(function=MODELS[library]()), [[0.1, 0], [3, 1]]
    options = {"learners": 2, "steps": 2000, "record": [2000], "progress": False}
    result = aj.run(aj.Pendulum(dt=1e-3), learner, **options)
    returns = 200 * result.data["final_reward_per_second"].values
    assert returns.min() > -160  # The best is about −141.
    result.save(tmp_path / "run")
    again = aj.load(tmp_path / "run", learner=aj.DeepAdvantageUpdating(function=MODELS[library]()))
    np.testing.assert_array_equal(again.policy(xs), result.policy(xs))
    with pytest.raises(ValueError, match="your own"):
        aj.load(tmp_path / "run").policy(xs)


@pytest.mark.parametrize("library", ["nnx", "equinox"])
def test_a_model_serves_as_q(library):
    env, xs = aj.LQR(dt=0.5, gamma=0.6), np.linspace(-1, 1, 21)
    learner = aj.DeepQLearning(function=MODELS[library]())
    found = aj.run(env, learner, learners=2, steps=1000, progress=False).policy(xs)[..., 0]
    assert np.abs(found + aj.solve(env).k1 * xs).mean() < 0.03


@pytest.mark.parametrize(
    ("make", "error", "reason"),
    [
        (lambda: aj.ExternalModel(Linen(1)), TypeError, "function that builds"),
        (lambda: aj.ExternalModel.from_linen(Linen(1)), TypeError, "function that builds"),
        (lambda: from_nnx(flax_nnx().Sequential()), TypeError, "function that builds"),
        (
            lambda: aj.ExternalModel.from_equinox(eqx.nn.Identity()),
            TypeError,
            "function that builds",
        ),
        (lambda: aj.ExternalModel(lambda inputs, outputs: jnp.sin), TypeError, "two functions"),
        (
            lambda: aj.ExternalModel.from_linen(lambda n: linen.Dense(4)),
            ValueError,
            "asked for 1 outputs",
        ),
        (
            lambda: aj.ExternalModel.from_linen(lambda n: linen.BatchNorm(True)),
            TypeError,
            "batch_stats",
        ),
        (
            lambda: from_nnx(lambda i, n, r: flax_nnx().BatchNorm(i, rngs=r)),
            TypeError,
            "mean",
        ),
        (
            lambda: aj.ExternalModel(lambda i, n: (lambda k, x: [jnp.arange(2)], max)),
            TypeError,
            "real",
        ),
    ],
)
def test_a_model_that_cannot_work_is_refused(make, error, reason):
    def use(key):
        function = make().prepare(PLANE)
        return function(function.init(key), jnp.zeros(2))

    with pytest.raises(error, match=reason):
        jax.eval_shape(use, jax.random.key(0))
