import jax
import jax.numpy as jnp
import numpy as np
import pytest

import advjax as aj


@pytest.mark.parametrize("dt", [0.3, 0])
def test_the_step_is_the_gradient_of_equation_38(dt, x64):
    env, key, x, u = aj.LQR(dt=dt), jax.random.key(0), 0.7, -0.2
    step = env.step(np.array([x]), np.array([u]), key)
    w = np.array([0.3, -0.8, -1.1, -0.6])

    def squared_residuals(w):
        xx, xu, uu, v = w
        best, ahead = (xx - xu**2 / (4 * uu)) * x**2, x + dt * u
        change = (0.9**dt * ahead**2 - x**2) / dt if dt else 2 * x * u + np.log(0.9) * x**2
        advantage = xx * x**2 + xu * x * u + uu * u**2
        return (float(step.reward_rate) + v * change - advantage + best) ** 2 + best**2

    gradient = [squared_residuals(w + 1e-30j * axis).imag / 1e-30 for axis in np.eye(4)]
    learner = aj.ResidualGradient(0.01, mixing=1, next_states=1).prepare(env)
    state = learner.init(key)._replace(advantage=w[:3], value=w[3:])
    after = jnp.concatenate(jax.jit(learner.update)(state, step, key)[:2])
    np.testing.assert_allclose(after - w, -0.01 / 2 * np.array(gradient), rtol=1e-11)


def test_two_next_states_remove_the_bias():
    """From either of two states, the next is a coin's toss. Only the first pays."""
    mdp = aj.FiniteMDP.from_arrays(np.full((1, 2, 2), 0.5), [1, 0], gamma=0.8)
    learner = aj.ResidualGradient(0.01, mixing=1)
    biased, unbiased = (
        aj.run(
            mdp, learner.replace(next_states=n), learners=32, steps=50_000
        ).parameters.value.mean(0)
        for n in (1, 2)
    )
    np.testing.assert_allclose(unbiased, [3, 2], atol=0.03)
    # One sample also minimises the variance of γ·V(x′), so the gap shrinks to 1/(1 + γ²).
    np.testing.assert_allclose(biased, 2.5 + np.array([0.5, -0.5]) / 1.64, atol=0.03)


def test_on_bairds_star_the_direct_rule_diverges_and_the_residual_one_converges():
    features = np.zeros((6, 7))
    features[:, 0], features[range(6), range(1, 7)] = [1, 1, 1, 1, 1, 2], [2, 2, 2, 2, 2, 1]
    to_the_hub = np.tile(np.eye(6)[5], (1, 6, 1))
    # Unpaid, the hub would count as terminal. A constant reward only moves V* from 0 to 1.
    star = aj.FiniteMDP.from_arrays(to_the_hub, np.full(6, 0.05), gamma=0.95)
    learner = aj.ResidualGradient(value_function=aj.Features(features, [1, 1, 1, 1, 1, 1, 10]))
    result = aj.run(
        star,
        learner,
        over={"mixing": [0, 1]},
        experience=aj.RandomStates(),
        learners=4,
        steps=200_000,
    )
    assert result.data.diverged.values.tolist() == [4, 0]
    assert result.data.final_value_error.sel(mixing=1).max() < 0.01


def test_the_defaults_learn_the_lqr_at_any_dt(tmp_path):
    result = aj.run(aj.LQR(), aj.ResidualGradient(), over={"dt": [0.1, 1e-6, 0]}, learners=32)
    assert result.data.final_policy_error.max() < 1e-3
    result.save(tmp_path / "result.npz")
    actions = aj.load(tmp_path / "result.npz").policy([[1.0]])
    np.testing.assert_allclose(actions[2], -0.948706, atol=1e-3)


def test_pairs_that_cannot_work_are_refused():
    for rule in (aj.ResidualGradient, aj.DeepAdvantageUpdating):
        with pytest.raises(ValueError, match="needs a smooth V"):
            aj.run(aj.LQR(), rule(function=aj.CMAC()))
    with pytest.raises(TypeError, match="no second next state"):
        aj.run(aj.LQR(), aj.ResidualGradient(), experience=aj.CausalFilter())
    with pytest.raises(ValueError, match="mixing must be from 0 to 1"):
        aj.ResidualGradient(mixing=1.5)
    env, key = aj.LQR(), jax.random.key(0)
    learner, step = aj.ResidualGradient().prepare(env), env.step(jnp.ones(1), jnp.ones(1), key)
    with pytest.raises(ValueError, match="a second outcome"):
        jax.eval_shape(learner.update, learner.init(key), step, key)
