import signal

import jax
import matplotlib.pyplot as plt
import numpy as np
import pytest
from plants import STATES
from scipy.integrate import trapezoid
from support import compilations

import advjax as aj

OPTIONS = {"learners": 2, "steps": 300, "record": 2, "progress": False, "over": {"mass": [1, 2]}}


def run(plant=aj.Pendulum(trial_seconds=2), **options):  # noqa: B008
    return aj.run(plant, aj.DeepAdvantageUpdating(), **OPTIONS | options)


@pytest.fixture(scope="module")
def result():
    return run()


@pytest.fixture(scope="module")
def controller(result):
    return result.controller(1, where={"mass": 2})


def test_a_controller_is_one_learner_of_one_cell(result, controller):
    actions = result.policy(STATES)
    assert controller(STATES) == pytest.approx(actions[1, 1], abs=1e-4)
    assert controller(STATES[0]).shape == (1,)
    assert controller.env.mass == 2
    assert controller.advantage(STATES, actions[1, 1]) == pytest.approx(0, abs=1e-4)
    assert controller.advantage(STATES, 0).max() <= 1e-5
    with pytest.raises(ValueError, match=r"where=\{'mass': 1\}"):
        result.controller()
    with pytest.raises(ValueError, match="learner must be"):
        result.controller(2, where={"mass": 1})


def test_a_controller_takes_grids_and_works_inside_jax(controller):
    grid = STATES[:6].reshape(2, 3, 2)
    assert controller.value(grid) == pytest.approx(controller.value(STATES[:6]).reshape(2, 3))
    assert jax.jit(jax.vmap(controller))(grid) == pytest.approx(controller(grid), abs=1e-4)
    x, nudges = STATES[0], 1e-2 * np.eye(2)
    slope = (controller.value(x + nudges) - controller.value(x - nudges)) / 2e-2
    assert jax.jit(jax.grad(controller.value))(x) == pytest.approx(slope, abs=1e-2)


def test_a_tabular_controller_gives_an_action_that_gymnasium_takes():
    mdp = aj.FiniteMDP.from_arrays(np.ones((2, 1, 1)), np.array([[0, 1]]), gamma=0.5)
    controller = aj.run(mdp, aj.QLearning(), learners=1, steps=200, progress=False).controller()
    assert {controller(0)} == {1}
    with pytest.raises(TypeError, match="plot_grid"):
        controller.plot()


def test_the_score_is_the_mean_reward_along_the_rollouts(result, controller):
    runs = controller.rollout()
    (angle, speed), (torque,) = runs.state.values.T, runs.action.values.T
    costs = np.angle(np.exp(1j * angle)) ** 2 + 0.1 * speed**2 + 0.001 * torque**2
    mean = -trapezoid(costs, runs.time, axis=0).mean() / runs.time[-1].item()
    assert runs.sizes == {"trial": 32, "time": 200, "x": 2, "u": 1}
    assert result.data.final_reward_per_second[1, 1].item() == pytest.approx(mean, rel=0.01)
    assert runs.reward.mean().item() == pytest.approx(mean, rel=0.01)


def test_a_built_in_plant_loads_with_no_user_code(result, tmp_path):
    result.save(tmp_path / "result.npz")
    loaded = aj.load(tmp_path / "result.npz")
    assert (loaded.policy(STATES) == result.policy(STATES)).all()
    assert loaded.data.identical(result.data)


def test_a_run_resumes_exactly_and_new_numbers_compile_nothing(result, tmp_path):
    def stop_halfway(done):
        if done >= 0.5:
            signal.raise_signal(signal.SIGINT)

    with compilations() as seen:
        with pytest.raises(aj.Interrupted):
            run(checkpoint=tmp_path, progress=stop_halfway)
        resumed = run(checkpoint=tmp_path)
        other = run(aj.Pendulum(dt=0, gamma=0.5, trial_seconds=1), seed=1)
    assert not seen
    assert (resumed.parameters.weights.value == result.parameters.weights.value).all()
    assert (other.parameters.weights.value != result.parameters.weights.value).mean() > 0.99


def test_plots_show_the_learned_functions(result, controller):
    value, *_ = controller.plot("value", axes=(1, 0)).axes
    corners = value.collections[0].get_array()[[0, -1], 0]
    assert np.asarray(corners) == pytest.approx(controller.value([[-np.pi, -8], [np.pi, -8]]), 1e-4)
    assert (value.get_xlabel(), value.get_ylabel()) == aj.Pendulum.labels[1::-1]
    (line,) = controller.plot("policy", axes=0, at=[0, 3]).axes[0].lines
    assert line.get_ydata()[0] == pytest.approx(controller([-np.pi, 3])[0], abs=1e-4)
    assert len(controller.plot().axes) == 3 * 2 + 3
    assert result.plot("advantage", where={"mass": 1}).axes[0].collections[0].get_array().max() <= 0
    with pytest.raises(ValueError, match="Did you mean 'value'"):
        controller.plot("values")
    plt.close("all")
