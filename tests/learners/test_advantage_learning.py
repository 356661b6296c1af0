import jax
import numpy as np
import pytest

import advjax as aj


def test_with_k_equal_to_dt_it_is_q_learning(x64):
    mdp, keys = aj.FiniteMDP.random(5, 3, dt=0.25), jax.random.split(jax.random.key(0), 300)

    @jax.jit
    def table(learner):
        experiment = aj.Experiment(mdp, learner, aj.EpsilonGreedy(1.0), aj.RandomStates())
        return jax.lax.scan(experiment.step, experiment.init(keys[0]), keys)[0].learner

    expected = table(aj.QLearning(0.5))
    assert expected.min() > 0
    np.testing.assert_allclose(table(aj.AdvantageLearning(0.5, k=0.25)), expected, rtol=1e-12)


@pytest.mark.parametrize("function", [None, aj.Polynomial()], ids=repr)
def test_it_learns_the_lqr_at_any_dt(function):
    learner = aj.AdvantageLearning(function=function)
    result = aj.run(aj.LQR(), learner, over={"dt": [0.1, 1e-6, 0]}, learners=4, steps=60_000)
    assert result.data.final_policy_error.max() < 1e-3


def test_bad_settings_are_named():
    with pytest.raises(ValueError, match="k must be"):
        aj.AdvantageLearning(k=0)
