import jax
import jax.numpy as jnp
import numpy as np
import pytest

import advjax as aj

QUIET = {"learners": 2, "progress": False}
BOX = aj.Box([-2, 0], [1, 5])


class FoldedPendulum(aj.Pendulum):
    def dynamics(self, x, u):
        return super().dynamics(x, 2 * jnp.sin(0.75 * np.pi * u))

    def reward(self, x, u):
        return super().reward(x, 2 * jnp.sin(0.75 * np.pi * u))


def wired(**options):
    return aj.DeepAdvantageUpdating(function=aj.MLP(head=aj.WireFitting(**options)))


@pytest.mark.parametrize("smoothing", [0, 0.5])
def test_the_interpolation_is_the_published_formula(smoothing):
    head, box = aj.WireFitting(wires=2, smoothing=smoothing), aj.Box(-1, 1)
    places = [head.greedy(jnp.array([*y, 0.3, -1, 0]), box).item() for y in ([1, 0], [0, 1])]
    heights, u = np.array([2.0, -1.0]), 0.2
    d = (u - np.array(places)) ** 2 + smoothing * (2 - heights)
    found = head.value(jnp.array([*heights / 3, 0.3, -1, 0]), box, jnp.array([u]))
    assert found == pytest.approx((heights / d).sum() / (1 / d).sum(), abs=1e-4)


def test_no_action_beats_the_highest_wire():
    head, random = aj.WireFitting(wires=5), np.random.default_rng(0)
    outputs = 2 * random.normal(size=(50, head.size(BOX))).astype("f4")
    tried = random.uniform(BOX.low, BOX.high, (2000, 2)).astype("f4")

    def one(outputs):
        u = head.greedy(outputs, BOX)
        others = jax.vmap(lambda u: head.value(outputs, BOX, u))(tried)
        return u, head.value(outputs, BOX, u), others.max()

    u, top, rival = map(np.asarray, jax.jit(jax.vmap(one))(outputs))
    assert ((u >= BOX.low) & (u <= BOX.high)).all()
    assert (rival <= top + 1e-3).all()
    np.testing.assert_allclose(top, 3 * outputs[:, :5].max(1), atol=1e-3)


def test_the_greedy_action_takes_one_pass_through_the_model():
    calls = []

    def pair(inputs, outputs):
        return lambda key, x: jnp.ones((outputs, inputs)), lambda w, x: calls.append(x) or w @ x

    function, x = aj.ExternalModel(pair, head=aj.WireFitting()).prepare(BOX, BOX), jnp.ones(2)
    function.greedy(function.init(jax.random.key(0)), x)
    assert len(calls) == 1
    assert calls[0] is x


def test_it_learns_the_regulator_at_any_dt_and_is_saved(tmp_path):
    xs, dts = np.linspace(-1, 1, 21), [0.1, 1e-6]
    result = aj.run(aj.LQR(), wired(), over={"dt": dts}, steps=5000, record=1, **QUIET)
    for dt, found in zip(dts, policy := result.policy(xs), strict=True):
        best = -aj.solve(aj.LQR(dt=dt)).k1 * xs
        assert (np.linalg.norm(found[..., 0] - best, axis=1) < 0.1 * np.linalg.norm(best)).all()
    result.save(tmp_path / "run")
    np.testing.assert_array_equal(aj.load(tmp_path / "run").policy(xs), policy)


def test_it_serves_as_q():
    learner, xs = aj.DeepQLearning(function=aj.MLP(head=aj.WireFitting())), np.linspace(-1, 1, 21)
    found = aj.run(aj.LQR(dt=0.1), learner, steps=4000, record=1, **QUIET).policy(xs)[..., 0]
    best = -aj.solve(aj.LQR(dt=0.1)).k1 * xs
    assert (np.linalg.norm(found - best, axis=1) < 0.15 * np.linalg.norm(best)).all()


def test_it_balances_the_cart_pole_with_a_continuous_force():
    env = aj.CartPole(actions=aj.Box(-10, 10), dt=1e-3)
    result = aj.run(env, wired(), steps=5000, record=[5000], **QUIET | {"learners": 12})
    # At any one moment, about one learner in eight fails from some of the starts.
    assert result.data["final_seconds_lasted"].median() > 9.99


def test_it_swings_up_a_pendulum_whose_torque_is_not_monotone():
    env = FoldedPendulum(actions=aj.Box(-1, 1), dt=1e-3)
    result = aj.run(env, wired(), steps=3000, record=[3000], **QUIET)
    returns = 200 * result.data["final_reward_per_second"].values
    assert returns.min() > -160  # The best is about −141.


def test_what_cannot_work_is_refused():
    with pytest.raises(TypeError, match="WireFitting needs actions in a Box"):
        aj.run(aj.CartPole(), wired(), **QUIET)
    with pytest.raises(ValueError, match="wires"):
        aj.WireFitting(wires=1)
    with pytest.raises(ValueError, match="smoothing"):
        aj.WireFitting(smoothing=-1)
