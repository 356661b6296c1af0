import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import advjax as aj

KEY, UP = jax.random.key(0), jnp.ones(1)


def test_an_action_moves_u_and_the_problem_feels_its_mean():
    env = aj.ActionIncrements(aj.LQR(dt=0.1), sweep_seconds=1)
    step = env.step(jnp.array([0.5, 0.2]), UP, KEY)
    np.testing.assert_allclose(step.next_state, [0.53, 0.4], 1e-6)
    np.testing.assert_allclose(step.velocity, [0.3, 2], 1e-6)
    assert step.reward == pytest.approx(env.problem.step(UP * 0.5, UP * 0.3, KEY).reward)


def test_u_stops_at_its_bound_even_in_continuous_time():
    env = aj.ActionIncrements(aj.LQR(dt=0.1), sweep_seconds=0.5)
    assert env.step(jnp.array([0, 0.9]), UP, KEY).next_state[1] == pytest.approx(1)
    slopes = [env.replace(dt=0).step(jnp.array([0.0, 1]), a, KEY).velocity[1] for a in (UP, -UP)]
    assert slopes == [0, -4]


def test_each_of_several_actions_has_its_own_pace_and_noise_is_mirrored():
    boxes = aj.Box(-1, [1, 1]), aj.Box([-1, 0], [1, 10])
    env = aj.ActionIncrements(aj.Plant(lambda x, u: u, lambda x, u: 0, *boxes, diffusion=1), 2)
    assert env.actions == aj.Choices([[-1, 0], [0, -1], [1, 0], [0, 1]])
    step = jax.jit(env.step)(jnp.array([0.0, 0, 0.5, 5]), jnp.array([0.0, -1]), KEY)
    np.testing.assert_allclose(step.drift, [0.5, 4.5, 0, -5], atol=1e-4)


def test_endings_are_those_of_the_problem():
    env = aj.ActionIncrements(aj.CartPole(actions=aj.Box(-10, 10)), 0.2)
    near = jnp.array([2.3, 2, 0, 0, 4])
    ending = env.ending_ahead(near, UP, jnp.array([2.0, 0, 0, 0, 100]))
    assert ending.is_real
    np.testing.assert_allclose(ending.state, [2.4, 2, 0, 0, 4], atol=0.01)
    assert not env.is_over(near)
    assert jax.jit(env.step)(near.at[0].set(2.399), UP, KEY).terminated


def test_settling_finds_where_a_policy_changes_its_mind():
    env = aj.ActionIncrements(aj.Pendulum(), 1)
    found = env.settle(lambda s: np.sign(s[:, :1] - s[:, 2:]), [[0.7, 0], [-1.9, 0], [3, 0]])
    # At −1.9, raising gives −1.7, and lowering, which has slowed to a quarter, gives −1.95.
    np.testing.assert_allclose(found, [[0.7], [-1.825], [2]], atol=0.005)
    with pytest.raises(ValueError, match=r"shape \[batch, 2\]"):
        env.settle(np.sign, [[1, 2, 3]])


def test_it_learns_the_regulator_at_any_dt_and_is_saved(tmp_path):
    env, xs, dts = aj.ActionIncrements(aj.LQR(), 1), np.linspace(-1, 1, 21), [0.1, 1e-6]
    options = {"learners": 2, "steps": 4000, "record": [4000], "progress": False}
    result = aj.run(env, aj.DeepAdvantageUpdating(), over={"dt": dts}, **options)
    result.save(tmp_path / "run")
    loaded = aj.load(tmp_path / "run")
    for dt, learner in itertools.product(dts, (0, 1)):
        controller, best = loaded.controller(learner, {"dt": dt}), -aj.solve(aj.LQR(dt=dt)).k1 * xs
        found = env.replace(dt=dt).settle(controller, xs)[:, 0]
        assert np.linalg.norm(found - best) < 0.1 * np.linalg.norm(best)
    assert abs(controller.rollout([1, 0], seconds=6)["state"][0, -1, 0]) < 0.05
    assert (result.policy([[0.8, 0.5], [-0.8, -0.5]])[..., 0] == [-1, 1]).all()


def test_what_cannot_work_is_refused():
    with pytest.raises(TypeError, match="needs actions in a Box"):
        aj.ActionIncrements(aj.CartPole(), 1)
    with pytest.raises(ValueError, match="sweep_seconds"):
        aj.ActionIncrements(aj.LQR(), 0)
    with pytest.raises(TypeError, match="Quadratic needs boxes"):
        aj.run(aj.ActionIncrements(aj.LQR(), 1), aj.AdvantageUpdating(), progress=False)
