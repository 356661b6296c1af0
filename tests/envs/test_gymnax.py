import importlib.util
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import advjax as aj

needs_gymnax = pytest.mark.skipif(not importlib.util.find_spec("gymnax"), reason="no gymnax")
KEY, RIGHT = jax.random.key(0), jnp.int32(1)
BOX = aj.Box(-1, [1] * 4)


@pytest.fixture(scope="module")
def cart_pole():
    return aj.Gymnax("CartPole-v1")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnax", None)
    with pytest.raises(ImportError, match='pip install "gymnax>=1'):
        aj.Gymnax("MountainCar-v0")


@needs_gymnax
def test_an_ending_shows_the_true_successor(cart_pole):
    import gymnax

    game, params = gymnax.make("CartPole-v1")
    state = game.reset(KEY, params)[1].replace(x=2.39, x_dot=1.0)
    shown, _, reward, terminated, _, info = game.step(KEY, state, RIGHT, params)
    step = cart_pole.step(cart_pole.flatten(state), RIGHT, KEY)
    assert step.terminated
    assert terminated
    assert abs(shown[0]) < 0.1
    np.testing.assert_allclose(step.next_state, info["final_observation"], 1e-6)
    assert (step.reward, step.velocity[0]) == pytest.approx((float(reward), 1), 1e-4)


@needs_gymnax
def test_a_time_limit_restarts_without_terminating(cart_pole):
    env = cart_pole.replace(episode_steps=3)
    source, exploration = aj.Trajectories(env.episode_seconds), aj.EpsilonGreedy()
    learner = aj.DeepAdvantageUpdating().prepare(env)

    def walk(key):
        state, keys = learner.init(key), jax.random.split(key, 4)
        return jax.lax.scan(
            lambda memory, key: source.collect(memory, env, exploration, learner, state, key),
            source.init(env, exploration, key),
            keys,
        )[1]

    steps = jax.tree.map(np.asarray, jax.jit(walk)(KEY))
    assert not steps.terminated.any()
    assert (steps.next_state[:3] == steps.state[1:]).all(1).tolist() == [True, True, False]
    np.testing.assert_allclose(np.abs(steps.next_state - steps.state)[:, 1], 0.195, atol=0.005)


@needs_gymnax
def test_dt_and_parameters_reach_gymnax():
    from gymnax.environments import CartPole

    env = aj.Gymnax(CartPole(), params={"force_mag": 20}, dt=0.01, states=BOX)
    # From rest, the cart accelerates at F/(M + m/4).
    assert env.step(jnp.zeros(4), RIGHT, KEY).next_state[1] == pytest.approx(0.2 / 1.025, 1e-5)
    assert env.gamma**env.dt == pytest.approx(0.99)


@needs_gymnax
def test_an_angle_that_wraps_has_a_small_velocity():
    step = jax.jit(aj.Gymnax("Acrobot-v1", states=BOX).step)(jnp.array([3.1, 0, 1, 0]), RIGHT, KEY)
    assert step.next_state[0] < -2.9
    assert step.velocity[0] == pytest.approx(1, abs=0.2)


@needs_gymnax
def test_cart_pole_is_solved_by_gymnaxs_own_count_and_is_saved(cart_pole, tmp_path):
    import gymnax

    options = {"learners": 2, "steps": 3000, "record": [3000], "progress": False}
    result = aj.run(cart_pole, aj.DeepAdvantageUpdating(), **options)
    assert (result.data["final_episode_return"] >= 475).all()
    result.save(tmp_path / "run")
    controller, (game, params) = aj.load(tmp_path / "run").controller(), gymnax.make("CartPole-v1")
    (seen, state), total, ended, truncated = game.reset(KEY, params), 0, False, False
    while not (ended or truncated):
        seen, state, reward, ended, truncated, _ = game.step(KEY, state, controller(seen), params)
        total += float(reward)
    assert total == 500


@needs_gymnax
def test_what_cannot_work_is_refused(cart_pole):
    from gymnax.environments import CartPole
    from gymnax.wrappers import LogWrapper

    class Tiring(CartPole):
        def step_env(self, key, state, action, params):
            return super().step_env(key, state, action * (state.time < 100), params)

    with pytest.raises(ValueError, match="depends on its state's `time`"):
        aj.Gymnax(Tiring())
    with pytest.raises(TypeError, match="must be real numbers"):
        aj.Gymnax("Catch-bsuite")
    with pytest.raises(TypeError, match="without wrappers"):
        aj.Gymnax(LogWrapper(CartPole()))
    with pytest.raises(ValueError, match="Did you mean 'gravity'"):
        cart_pole.replace(params={"gravty": 1})
    with pytest.raises(ValueError, match="Box of 4 numbers"):
        cart_pole.replace(states=aj.Box(-1, 1))
    with pytest.raises(ValueError, match="dt must be"):
        cart_pole.replace(dt=0)
