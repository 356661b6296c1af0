import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from plants import BEST_ACTIONS, BEST_VALUES, KEY, STATES, double_integrator, error, line

import advjax as aj

DEEP = aj.DeepAdvantageUpdating()
THREE = aj.Choices([-2, 0, 2])


def run(plant, learner=DEEP, **options):
    return aj.run(plant, learner, **{"learners": 2, "record": 1, "progress": False} | options)


def scores(result):
    return 200 * result.data.final_reward_per_second.values


def test_the_pendulum_swings_up_at_any_dt_where_q_learning_fails_and_says_so():
    result = run(aj.Pendulum(actions=THREE), over={"dt": [0.05, 1e-8, 0]}, steps=4000)
    assert (scores(result) > -160).all()
    assert "not have learned" not in repr(result)
    assert result.parameters.average.value.dtype == np.float32

    q = run(aj.Pendulum(actions=THREE), aj.DeepQLearning(), over={"dt": [0.05, 1e-5]}, steps=4000)
    assert (scores(q)[0] > -160).all()
    assert (scores(q)[1] < -600).all()
    assert (q.data.final_doubt > 0.35).values.tolist() == [[False, False], [True, True]]
    assert "not have learned" in repr(q)


def test_the_optimum_is_found_whatever_the_units_and_with_diffusion():
    unit = np.array([1000, 0.01])
    plant = double_integrator(
        dynamics=lambda x, u, p: p["speed"] * unit * jnp.array([x[1] / unit[1], u[0]]),
        reward=lambda x, u, p: p["plus"] - p["times"] * (jnp.sum((x / unit) ** 2) + u @ u),
        states=aj.Box(-unit, unit),
        params={"speed": 1, "times": 1, "plus": 0, "sigma": 0},
        diffusion=lambda x, u, p: p["sigma"] * unit,
    )
    over = {
        "times": [1000, 1, 1, 1],
        "plus": [0, 100, 0, 0],
        "speed": [1, 1, 100, 1],
        "gamma": [0.6, 0.6, 0.6**100, 0.6],
        "params.sigma": [0, 0, 0, 0.3],
    }
    result = run(plant, over=over, paired=True, steps=5000, learners=1)
    errors = error(result.policy(STATES * unit), BEST_ACTIONS)[:, 0]
    assert (errors < [0.05, 0.05, 0.05, 0.1]).all()
    values = result.controller(where={"times": 1000}).value(STATES * unit)
    assert error(values, 1000 * BEST_VALUES) < 0.1


def test_a_stiff_actuator_costs_no_accuracy():
    plant = double_integrator(
        dynamics=lambda x, u: [x[1], x[2], 1000 * (u - x[2])],
        reward=lambda x, u: -x[:2] @ x[:2] - u @ u,
        states=aj.Box(-1, [1, 1, 1]),
    )
    states = np.column_stack([STATES, STATES[::-1, 0]])
    # So fast a lag changes the optimum by about a thousandth.
    assert error(run(plant, steps=5000).policy(states), BEST_ACTIONS).max() < 0.05


def test_the_cart_pole_balances_after_180_seconds_of_trajectories():
    result = run(aj.CartPole(dt=1e-3), seconds=180, experience=aj.Trajectories())
    assert result.data.final_seconds_lasted.values == pytest.approx(10)
    runs = result.controller().rollout([[0, 0, 0.2, 2], [0, 0, 0, 0]], seconds=1)
    assert np.isnan(runs.state[:, -1, 0]).values.tolist() == [True, False]


def test_the_mountain_car_reaches_the_flag_in_continuous_time():
    result = run(aj.MountainCar(dt=0), steps=3000)
    assert (20 * result.data.final_reward_per_second > 90).all()


def test_every_option_changes_what_is_learned():
    plant, random = line(dt=0.01), np.random.default_rng(0)
    x, u = random.uniform(-1, 1, (2, 32, 1)).astype("f4")
    steps = aj.Transition(x, u, -(x[:, 0] ** 2), x + 0.01 * u, u, 0.01, 0.6)
    small = aj.MLP(width=4, depth=1)

    @jax.jit
    def learned(learner):
        learner = learner.prepare(plant)
        state = jax.lax.fori_loop(
            0, 9, lambda _, s: learner.update(s, steps, KEY), learner.init(KEY)
        )
        return learner.state_value(state, x[0])

    deep, q = DEEP.replace(function=small), aj.DeepQLearning(function=small)
    numbers = ("learning_rate", "decay_steps", "averaging", "residual", "myopic_steps")
    learners = [deep, q, q.replace(lag=0), *(deep.replace(**{name: 0.7}) for name in numbers)]
    learners += [deep.replace(optimiser=optax.sgd), deep.replace(value_function=aj.MLP(2, 1))]
    values = [float(learned(learner)) for learner in learners]
    assert np.isfinite(values).all()
    assert len(set(values)) == len(values)


def test_what_cannot_work_is_refused():
    with pytest.raises(ValueError, match="Q-learning needs dt > 0"):
        run(line(dt=0), aj.DeepQLearning())
    with pytest.raises(TypeError, match=r"write optax\.adam"):
        aj.DeepAdvantageUpdating(optimiser=optax.adam(1e-3))
    with pytest.raises(TypeError, match="function must be like"):
        aj.DeepAdvantageUpdating(function=(64, 64))
    with pytest.raises(ValueError, match="learning_rate"):
        aj.DeepQLearning(-1)


def test_the_quickest_way_out_is_found_without_discounting():
    plant = line(
        dynamics=lambda x, u: 2 * u - 1,
        reward=lambda x, u: -1,
        actions=aj.Discrete(2),
        terminated=lambda x: jnp.abs(x) >= 1,
        gamma=1,
        dt=0,
    )
    controller, x = (
        run(plant, steps=1500, learners=1).controller(),
        np.array([-0.8, -0.4, 0.4, 0.8]),
    )
    assert controller(x).tolist() == [0, 0, 1, 1]
    assert controller.value(x) == pytest.approx(np.abs(x) - 1, abs=0.1)


def test_a_small_goal_is_reached_within_twice_the_least_time():
    plant = double_integrator(
        reward=lambda x, u: -1,
        states=aj.Box(-2, [2, 2]),
        actions=aj.Box(-1, 1),
        terminated=lambda x: x @ x < 0.01,
        start=aj.Box(-1, [1, 1]),
        gamma=0.9,
        trial_seconds=10,
    )
    x, v = np.asarray(plant.trial_starts()).T
    side = np.sign(x + v * np.abs(v) / 2)
    to_the_origin = side * v + 2 * np.sqrt(side * x + v**2 / 2)  # by bang-bang control
    lasted = run(plant, steps=5000).data.final_seconds_lasted
    assert (lasted < 2 * to_the_origin.mean()).all()


def test_an_environment_that_is_no_plant_is_learned_too():
    assert (run(aj.LQR(dt=1e-8), steps=1500).data.final_policy_error < 0.1).all()
