import jax
import jax.numpy as jnp
import numpy as np
import pytest

import advjax as aj


@pytest.mark.parametrize(("kind", "step"), [(aj.CausalFilter, 6), (aj.NonCausalFilter, 3)])
def test_taps_give_the_change_of_the_fitted_polynomial(kind, step):
    values = np.random.default_rng(0).normal(size=8)
    fit = np.polynomial.Polynomial.fit(range(8), values, 3)
    assert kind(8, degree=3).taps @ values == pytest.approx(fit(step + 1) - fit(step))


def test_both_learn_the_lqr_without_velocity_and_the_later_one_suffers_less_from_noise():
    class Blind(aj.LQR):
        def step(self, state, action, key):
            return super().step(state, action, key)._replace(velocity=None)

    filters = [aj.CausalFilter(), aj.NonCausalFilter()]
    over = {"experience": filters, "dt": [0.1, 1e-4], "experience.noise": [0, 1e-5]}
    result = aj.run(Blind(), aj.AdvantageUpdating(), over=over, learners=16)
    errors = result.data.final_policy_error.values.mean(-1)
    assert errors[..., 0].max() < 1e-3
    causal, non_causal = errors[:, 1, 1]
    assert 1e-3 < non_causal < causal


def test_a_window_of_your_own_gives_the_observed_advantage(x64):
    V, times = aj.Quadratic().prepare(aj.Box(-1, 1)), 0.1 * np.arange(4)
    step = aj.CausalFilter().transition(times[:, None], np.ones(1), [5, 6, 7], dt=0.1, gamma=1)
    assert aj.observed_advantage(V, jnp.ones(1), step) == pytest.approx(7 + (0.09 - 0.04) / 0.1)


def test_an_ending_inside_a_window_is_one_long_step():
    box, key = aj.Box(-1, 1), jax.random.key(0)
    plant = aj.Plant(
        lambda x, u: jnp.ones(1),
        lambda x, u: 1.0,
        box,
        box,
        dt=0.1,
        gamma=1,
        start=[0],
        terminated=lambda x: x[0] > 0.45,
    )
    experience = aj.NonCausalFilter(source=aj.Trajectories())
    experiment = aj.Experiment(plant, aj.AdvantageUpdating(), aj.EpsilonGreedy(), experience)
    _, steps = jax.lax.scan(experiment.step, experiment.init(key), jax.random.split(key, 3))
    assert steps.terminated.tolist() == [False, True, False]
    np.testing.assert_allclose(steps.state.ravel(), [0.1, 0.3, 0.1], rtol=1e-5)
    np.testing.assert_allclose(steps.reward, [0.1, 0.2, 0.1], rtol=1e-5)


def test_pairs_that_cannot_work_are_refused():
    experience = aj.CausalFilter()
    with pytest.raises(ValueError, match="all its samples are the same"):
        aj.run(aj.LQR(dt=0), aj.AdvantageUpdating(), experience=experience)
    with pytest.raises(TypeError, match="QLearning cannot use a filter"):
        aj.run(aj.LQR(), aj.QLearning(), experience=experience)
    with pytest.raises(TypeError, match="DeepAdvantageUpdating cannot use a filter"):
        aj.run(aj.LQR(), aj.DeepAdvantageUpdating(), experience=experience)
    with pytest.raises(TypeError, match="needs states in a Box"):
        aj.run(aj.FiniteMDP.from_grid("S.G"), aj.AdvantageUpdating(), experience=experience)
    with pytest.raises(ValueError, match="degree must be a whole number from 1 to 1"):
        aj.NonCausalFilter(samples=2)
    with pytest.raises(ValueError, match="A window needs states of shape"):
        experience.transition(np.zeros((3, 1)), 0, [0, 0], 0.1, 0.9)
