import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from plants import KEY, double_integrator, line
from scipy.integrate import solve_ivp

import advjax as aj

ONE = jnp.ones(1)


def step(plant, x, u, key=KEY):
    return jax.jit(type(plant).step)(plant, jnp.asarray(x, float), jnp.asarray(u, float), key)


def test_steps_of_any_length_match_scipy(x64):
    random = np.random.default_rng(0)
    for _ in range(12):
        dt, gamma = 10 ** random.uniform(-3, 0.3), random.uniform(0.1, 1)
        x, u = random.uniform([-3, -6], [3, 6]), random.uniform(-2, 2, 1)

        def rates(t, y, gamma=gamma, u=u[0]):
            angle = (y[0] + np.pi) % (2 * np.pi) - np.pi
            cost = angle**2 + 0.1 * y[1] ** 2 + 0.001 * u**2
            return y[1], 15 * np.sin(y[0]) + 3 * u, -cost * gamma**t

        end = solve_ivp(rates, (0, dt), [*x, 0], rtol=1e-11, atol=1e-13).y[:, -1]
        for tolerance, within in ((1e-4, 1e-2), (1e-9, 1e-4)):
            found = step(aj.Pendulum(dt=dt, gamma=gamma, tolerance=tolerance), x, u)
            assert found.velocity == pytest.approx((end[:2] - x) / dt, abs=within)
            assert found.reward_rate == pytest.approx(end[2] / dt, abs=within)


def test_float32_keeps_the_rates_at_any_small_dt_and_stiff_steps_stay_stable():
    plant = line(dynamics=lambda x, u: 1000 * (u - x))
    for dt in (0, 1e-12, 1e-8, 1e-4, 0.05, 1):
        found = step(plant.replace(dt=dt), [0.5], [1])
        exact = 500 if dt == 0 else -0.5 * np.expm1(-1000 * dt) / dt
        assert found.velocity.dtype == np.float32
        assert found.velocity[0] == pytest.approx(exact, rel=1e-3 if dt > 1e-8 else 1e-6)


def test_a_plant_agrees_with_the_closed_forms_of_the_lqr(x64):
    plant = line(reward=lambda x, u: -(x**2) - u**2, gamma=0.9, dt=0.7, tolerance=1e-9)
    exact = aj.LQR(dt=0.7).step(0.3 * ONE, -ONE, KEY)
    assert step(plant, [0.3], [-1]).reward_rate == pytest.approx(float(exact.reward_rate), rel=1e-7)


def test_dynamics_that_are_not_finite_end_the_step_and_show():
    assert np.isnan(step(line(dynamics=lambda x, u: jnp.sqrt(x)), [-1], [0]).velocity).all()


@pytest.mark.parametrize(
    "dynamics",
    [
        lambda x, u: (x[1], u),
        lambda x, u: [[x[1]], [u[0]]],
        lambda x, u: np.array([[0, 1], [0, 0]]) @ x + np.array([[0], [1]]) @ u,
        lambda x, u, gain=1: jnp.array([x[1], gain * u[0]]),
    ],
)
def test_functions_may_be_written_in_many_ways(dynamics):
    plant = double_integrator(dynamics=dynamics, reward=lambda x, u, p: p["pay"], params={"pay": 3})
    found = step(plant.replace(dt=0), [1, 2], [4])
    assert (found.velocity.tolist(), found.reward_rate.tolist()) == ([2, 4], 3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dynamics": lambda x, u: np.sin(x)}, "dynamics is compiled by JAX"),
        ({"reward": lambda x, u: math.cos(x[0])}, "reward is compiled by JAX"),
        ({"reward": lambda x, u: 1 if x[0] > 0 else 0}, "jax.numpy.where"),
        ({"dynamics": lambda x, u: u}, "dynamics must give 2 numbers"),
        ({"reward": lambda x, u: x}, "reward must give one number"),
        ({"reward": lambda x, u: None}, "returned None"),
        ({"reward": lambda x, u, p: 0}, "if the plant has params="),
        ({"reward": None}, "needs reward="),
        ({"dynamics": 3}, "dynamics must be a function"),
        ({"states": [-1, 1]}, "states must be like aj.Box"),
        ({"actions": [-1, 1]}, "actions must be"),
        ({"terminal_reward": 1}, "needs terminated="),
        ({"diffusion": 0.1, "dt": 0}, "no velocity at dt = 0"),
        ({"diffusion": [1, 2, 3]}, "diffusion must give 2 numbers"),
        ({"params": {"mass": np.nan}}, "mass"),
        ({"params": [1, 2]}, "params must be a dict"),
        ({"params": {"J": 1}, "reward": lambda x, u, p: p["j"]}, "in reward, 'j'.*from: J"),
        ({"start": aj.Box(0, 1)}, "same size as states"),
        ({"trial_seconds": 0}, "trial_seconds must be"),
    ],
)
def test_mistakes_are_named(changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        step(double_integrator(**changes), [0, 0], [0])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dynamics": lambda x, u: [x[2], u[0]]}, "dynamics has a wrong index"),
        ({"reward": lambda x, u: jnp.sin(x[0]) - u[1]}, "reward has a wrong index"),
        ({"reward": lambda x, u: -jnp.sqrt(x.at[0].get())}, r"reward is not finite at x = \[-0"),
    ],
)
def test_mistakes_that_jax_would_let_pass_stop_a_run(changes, message):
    with pytest.raises(ValueError, match=message):
        aj.run(double_integrator(**changes), aj.DeepAdvantageUpdating())


@pytest.mark.parametrize(
    ("diffusion", "covariance"),
    [
        (0.5, [[0.25, 0], [0, 0.25]]),
        ((0, 2), [[0, 0], [0, 4]]),
        (lambda x, u: [[x[0]], [u[0]]], [[1, 2], [2, 4]]),
    ],
)
@pytest.mark.parametrize("kind", ["step", "coin_step"])
def test_diffusion_has_its_covariance_and_a_mirror_about_the_drift(diffusion, covariance, kind):
    take = getattr(double_integrator(diffusion=diffusion), kind)
    keys = jax.random.split(KEY, 4000)
    found = jax.jit(jax.vmap(lambda key: take(jnp.array([1.0, 0]), 2 * ONE, key)))(keys)
    assert np.cov(found.next_state.T) / 1e-4 == pytest.approx(np.array(covariance), 0.07, 0.02)
    assert found.drift == pytest.approx(np.tile([1e-4, 2], (4000, 1)), abs=1e-4)


def test_an_ending_pays_its_discounted_reward_and_is_found_at_dt_0():
    ending = {"terminated": lambda x: x > 0.9, "terminal_reward": lambda x: 10 * x}
    plant = line(reward=lambda x, u: 0, dt=0.5, gamma=0.25, **ending)
    ended, going = step(plant, [0.5], [1]), step(plant, [0.5], [0])
    assert (ended.terminated, going.terminated) == (True, False)
    assert (ended.reward, going.reward) == pytest.approx((5, 0))

    ahead = jax.jit(lambda x, v: plant.replace(dt=0).ending_ahead(x * ONE, ONE, v * ONE))
    assert ahead(0.7, 1e-3).state == pytest.approx(0.9, abs=3e-3)
    assert ahead(0.7, 1e-3).reward == pytest.approx(9, abs=3e-2)
    cases = [(0.7, 1e-3), (0.7, -1.0), (0.7, 0.0), (0.0, 1.0), (0.95, 1.0)]
    assert [bool(ahead(*case).is_real) for case in cases] == [True, False, False, False, False]
    narrow = line(terminated=lambda x: jnp.abs(x) < 0.05)
    assert narrow.ending_ahead(-0.3 * ONE, ONE, ONE).state == pytest.approx(-0.05, abs=3e-3)


@pytest.mark.parametrize(
    ("start", "seen"),
    [
        ([1, 0], {1}),
        ([[1, 0], [2, 0]], {1, 2}),
        (lambda key: (3, 0), {3}),
        (aj.Box(4, [4.4, 5]), {4}),
    ],
)
def test_starts(start, seen):
    plant = double_integrator(start=start)
    for starts in (plant.trial_starts(), jax.vmap(plant.reset)(jax.random.split(KEY, 32))):
        assert set(np.round(starts[:, 0]).tolist()) == seen


def test_the_cart_pole_conserves_momentum_and_energy(x64):
    def totals(x):
        _, v, angle, spin = np.asarray(x)
        swing = 0.05 * spin * np.cos(angle)
        return 1.1 * v + swing, 0.55 * v**2 + swing * v + spin**2 / 60 + 0.49 * np.cos(angle)

    x = [0, 0.3, 0.1, -0.2]
    end = step(aj.CartPole(dt=0.5, tolerance=1e-10), x, [2])
    gained = 2 * 0.5, 2 * float(end.next_state[0])  # the force's impulse and work
    assert np.subtract(totals(end.next_state), totals(x)) == pytest.approx(gained, abs=1e-6)
    assert end.terminated


def test_the_mountain_car_has_gymnasiums_numbers_and_needs_a_run_up(x64):
    found = step(aj.MountainCar(dt=0), [-0.5, 0.2], [0.5])
    assert found.velocity[1] * 0.05**2 == pytest.approx(0.0015 * 0.5 - 0.0025 * np.cos(-1.5))
    assert found.reward_rate * 0.05 == pytest.approx(-0.1 * 0.5**2)
    assert step(aj.MountainCar(dt=1), [0.3, 1], [0]).terminated
    assert max(step(aj.MountainCar(dt=t), [-0.5, 0], [1]).next_state[0] for t in range(1, 6)) < 0
