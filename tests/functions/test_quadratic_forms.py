"""Quadratic beyond the paper's one dimension."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize

import advjax as aj
from advjax.functions.natural_steps import form_step

WITHIN_1_PERCENT = aj.below("policy_error", 0.01)
DOUBLE_INTEGRATOR = aj.LinearQuadratic([[0, 1], [0, 0]], [0, 1], 1, 1)
_draw = np.random.default_rng(0).normal
UNSTABLE = aj.LinearQuadratic(_draw(size=(4, 4)), _draw(size=(4, 2)), 1, 1)


def test_the_order_of_the_weights():
    features = aj.Quadratic().features(jnp.array([2.0, 3]), jnp.array([5.0, 7]))
    assert features.tolist() == [4, 6, 9, 10, 14, 15, 21, 25, 35, 49]


@pytest.mark.parametrize("affine", [False, True])
def test_the_mean_step_is_along_the_error(affine):
    rng = np.random.default_rng(0)
    error = np.array([[1, -2, 0.5], [-2, 0.3, 1], [0.5, 1, -1]])
    z = rng.uniform(-1, 1, (400_000, 3))
    z[:, -1] = 1 if affine else z[:, -1]
    steps = jax.jit(jax.vmap(lambda z: form_step(z, affine)))(z)
    mean = np.einsum("si,ij,sj,skl->kl", z, error, z, np.asarray(steps), optimize=True) / len(z)
    np.testing.assert_allclose(mean * 18, error, atol=0.1)


def test_the_greedy_action_in_a_box_is_the_constrained_maximum(x64):
    f = aj.Quadratic().prepare(aj.Box([-1, -1], 1), aj.Box([-1, -1], 1))
    value, maximum, x = jax.jit(f.__call__), jax.jit(f.maximum), jnp.array([0.8, -0.5])
    for seed in range(10):
        weights = np.append(np.random.default_rng(seed).normal(0, 4, 7), [-1, 1, -1])
        best = optimize.minimize(
            lambda u, w: -float(value(w, x, u)), [0.0, 0], (weights,), bounds=[(-1, 1)] * 2
        )
        assert maximum(weights, x) == pytest.approx(-best.fun, abs=1e-6)


def test_any_weights_become_concave_and_stay_so(x64):
    f = aj.Quadratic().prepare(aj.Box(-2, 2), aj.Box([-1] * 3, 1))
    draw = np.random.default_rng(0).normal

    def bends(weights, x, u, by):
        weights = f.constrain(weights)
        both = weights, f.nudge(weights, x, u, by=by)
        return jnp.stack([jax.hessian(f, 2)(w, x, u) for w in both])

    cases = draw(size=(200, 10)), draw(size=(200, 1)), draw(size=(200, 3)), draw(0, 100, 200)
    assert np.linalg.eigvalsh(jax.jit(jax.vmap(bends))(*cases)).max() < 1e-9


@pytest.mark.parametrize("env", [DOUBLE_INTEGRATOR, UNSTABLE])
def test_advantage_updating_takes_as_many_steps_at_any_dt(env):
    options = {"over": {"dt": [1e-2, 1e-8, 0]}, "until": WITHIN_1_PERCENT, "progress": False}
    result = aj.run(env, aj.AdvantageUpdating(), learners=32, **options)
    steps = result.steps_to_learn.values
    assert steps.max() < 1.2 * steps.min()
    gains = -result.policy(np.eye(len(env.A)))[-1].mean(axis=0).T
    best = aj.solve(env.replace(dt=0)).gain
    assert np.linalg.norm(gains - best) < 0.01 * np.linalg.norm(best)


def test_q_learning_slows_as_dt_shrinks():
    options = {"over": {"dt": [0.1, 0.001]}, "until": WITHIN_1_PERCENT, "progress": False}
    result = aj.run(DOUBLE_INTEGRATOR, aj.QLearning(), learners=32, steps=200_000, **options)
    coarse, fine = result.steps_to_learn.values
    assert fine > 10 * coarse
