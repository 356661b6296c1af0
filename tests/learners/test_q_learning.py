import jax
import jax.numpy as jnp
import numpy as np
import pytest

import advjax as aj


def updated(weights, **changes):
    learner = aj.QLearning(alpha=0.5).prepare(aj.LQR())
    x, u, y = jnp.array([0.5]), jnp.array([1.0]), jnp.array([1.0])
    transition = aj.Transition(x, u, jnp.array(-2.0), y, u, 0.5, 0.25)._replace(**changes)
    return learner.update(jnp.array(weights), transition, jax.random.key(0))


def test_one_update_by_hand():
    # The best action in x′ = 1 is −0.5, worth −0.75. Q(x, u) = −1.75, and the target is −1.375.
    step = 0.5 * (-1.375 + 1.75)
    np.testing.assert_allclose(updated([-1.0, -1, -1]), -1 + step * np.array([0.25, 0.5, 1]))


def test_the_maximum_stays_inside_the_action_range():
    # The unconstrained best would be −2; at −1 it is worth 2. Q(x, u) = −3.25; the target is 0.
    assert updated([-1.0, -4, -1])[0] == pytest.approx(-1 + 0.5 * 3.25 * 0.25)


def test_a_terminal_step_does_not_bootstrap():
    assert updated([-1.0, -1, -1], terminated=True)[0] == pytest.approx(-1 + 0.5 * 0.75 * 0.25)


def test_a_convex_fit_is_reflected():
    assert updated([0.0, 0, -1], reward_rate=jnp.array(10.0))[2] == pytest.approx(-2)


def test_continuous_time_is_refused_with_the_reason():
    with pytest.raises(ValueError, match="same for every action"):
        aj.run(aj.LQR(dt=0), aj.QLearning())
    with pytest.raises(ValueError, match="same for every action"):
        aj.run(aj.LQR(), aj.QLearning(), over={"dt": [1, 0]})


def test_the_default_rate_is_stable():
    result = aj.run(
        aj.LQR(), aj.QLearning(), over={"dt": [1, 0.3, 0.03]}, learners=5000, steps=1500
    )
    assert (result.data.final_policy_error.mean("learner") < 2e-3).all()
    assert not result.data.diverged.any()
