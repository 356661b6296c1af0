import jax
import numpy as np
import pytest
from plants import BEST_ACTIONS, KEY, STATES, double_integrator, error, line

import advjax as aj

DEEP = aj.DeepAdvantageUpdating()
LOG = {"times": [0, 1, 3], "states": [0, 1, 0], "actions": [1, -0.5], "rewards": [2, 4]}


def batch_of(log, plant):
    return jax.jit(lambda: log.collect((), plant, None, None, (), KEY)[1])()


def test_uneven_logs_with_clock_times_teach_the_optimum_without_a_model():
    random, shape = np.random.default_rng(0), (4000, 3)
    dt, u = 10 ** random.uniform(-4, -1.5, shape), random.uniform(-4, 4, shape)
    x = [random.uniform(-1.2, 1.2, (2, shape[0]))]
    for h, push in zip(dt.T[:-1], u.T, strict=False):
        x.append(x[-1] + h * np.array([x[-1][1] + h * push / 2, push]))
    states = np.transpose(x, (2, 0, 1)).reshape(-1, 2)
    log = aj.Logged(
        times=1.7e9 + (dt.cumsum(1) - dt).ravel(),
        states=states,
        actions=u.ravel(),
        rewards=-np.sum(states**2, 1) - u.ravel() ** 2,
        episodes=np.repeat(np.arange(shape[0]), shape[1]),
    )
    plant = double_integrator(dynamics=None, reward=None)
    result = aj.run(plant, DEEP, experience=log, learners=2, steps=4000, progress=False)
    assert result.metrics == ["bellman_error"]
    assert error(result.policy(STATES), BEST_ACTIONS).max() < 0.1
    with pytest.raises(ValueError, match=r"needs experience=aj\.Logged"):
        aj.run(plant, DEEP, learners=1, steps=1)


def test_steps_and_endings_are_discounted_as_the_plants_are():
    log = aj.Logged(**LOG, terminated=[0, 0, 1], terminal_rewards=8)
    batch = batch_of(log.replace(batch_size=16), line(gamma=0.5))
    steps, ends = batch.transitions, batch.endings
    earned = 2 * 0.5 / np.log(2), 4 * 0.75 / np.log(2)
    assert np.unique(steps.reward) == pytest.approx(earned)
    assert np.unique(steps.velocity) == pytest.approx([-0.5, 1])
    assert (steps.terminated == (steps.dt == 2)).all()
    assert ends.reward == pytest.approx(earned[1] + 8 * 0.25)
    assert (len(steps.dt), set(np.ravel(ends.state))) == (16, {1})


def test_one_number_for_the_times_is_a_constant_step():
    assert aj.Logged(**LOG | {"times": 0.25}).steps["velocity"].tolist() == [[4], [-4]]


def test_dates_and_discrete_actions_are_read():
    times = np.datetime64("2024-01-01") + np.array([0, 500, 1500], "m8[ms]")
    log = aj.Logged(**LOG | {"times": times, "actions": [1, 0, np.nan]})
    steps = batch_of(log, line(actions=aj.Discrete(2))).transitions
    assert set(zip(steps.dt.tolist(), steps.action.tolist(), strict=True)) == {(0.5, 1), (1, 0)}


@pytest.mark.parametrize(
    ("changes", "plant", "message"),
    [
        ({"times": [0, 1, 1]}, {}, "rows 1 and 2"),
        ({"states": [0, 1]}, {}, "states must have 3 rows"),
        ({"states": [0, 1, np.nan]}, {}, "row 1 to 2 has a velocity"),
        ({"rewards": None}, {}, "rewards must hold"),
        ({"episodes": ["a", "b", "c"]}, {}, "no steps"),
        ({"terminal_rewards": 1}, {}, "needs terminated"),
        ({}, {"states": aj.Box(-1, [1, 1])}, "states have 1 numbers"),
        ({}, {"actions": aj.Choices([1, -1])}, r"action \[-0.5\] is not in"),
        ({}, {"terminated": lambda x: x > 2}, "none in the log"),
    ],
)
def test_faults_in_a_log_are_named(changes, plant, message):
    with pytest.raises(ValueError, match=message):
        aj.Experiment(line(**plant), DEEP, experience=aj.Logged(**LOG | changes))
