import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import integrate, linalg

import advjax as aj

DOUBLE = {"A": [[0, 1], [0, 0]], "B": [0, 1], "Q": 1, "R": 1}
SPRING = DOUBLE | {"A": [[0, 1], [-1, 0]], "gamma": 1}


@pytest.mark.parametrize("dt", [1e-8, 0.3, 5])
def test_a_step_matches_integration(x64, dt):
    env = aj.LinearQuadratic([[0.2, 1], [-3, -40]], [1, 2], [1, 3], 0.5, dt=dt)
    x, u = np.array([0.5, -1]), np.array([0.7])

    def rates(s, y):  # time in steps, and the change in x divided by dt
        now = x + dt * y[:2]
        cost = env.gamma ** (s * dt) * (now @ env.Q @ now + u @ env.R @ u)
        return [*(env.A @ now + env.B @ u), -cost]

    wanted = integrate.solve_ivp(rates, (0, 1), [0, 0, 0], "DOP853", rtol=1e-12, atol=1e-13).y[
        :, -1
    ]
    step = env.step(jnp.array(x), jnp.array(u), jax.random.key(0))
    np.testing.assert_allclose([*step.velocity, step.reward_rate], wanted, rtol=1e-9)


def test_noise_has_the_exact_covariance_and_cost(x64):
    env = aj.LinearQuadratic(**DOUBLE, dt=2, noise=0.5, G=[0, 1])

    def covariance(t):
        return 0.25 * np.array([[t**3 / 3, t**2 / 2], [t**2 / 2, t]])

    keys = jax.random.split(jax.random.key(0), 100_000)
    steps = jax.jit(jax.vmap(lambda key: env.step(jnp.zeros(2), jnp.zeros(1), key)))(keys)
    np.testing.assert_allclose(np.cov(steps.next_state.T), covariance(2), rtol=0.03)
    cost = integrate.quad(lambda t: 0.9**t * np.trace(covariance(t)), 0, 2)[0]
    np.testing.assert_allclose(steps.reward, -cost, rtol=1e-12)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A": [[0, 1]]}, "A must be a square"),
        ({"A": [[0, 1], [0]]}, "A must be a matrix of real"),
        ({"A": [[0, np.nan], [0, 0]]}, "A must be finite"),
        ({"B": [[0, 1]]}, r"B must have shape \(2, any\)"),
        ({"Q": [1, 1, 1]}, r"Q must have shape \(2, 2\)"),
        ({"Q": [[1, 1], [0, 1]]}, "Q must be symmetric"),
        ({"Q": [[1, 2], [2, 1]]}, "Q must be positive semidefinite"),
        ({"R": 0}, "R must be positive definite"),
        ({"R": -1}, "R must be positive definite"),
        ({"B": [1, 0], "gamma": 1}, "not stabilisable"),
        ({"A": np.eye(2), "B": [1, 1]}, "not stabilisable"),
        ({"Q": [0, 1], "gamma": 1}, "not detectable"),
        (SPRING | {"dt": np.pi}, "not stabilisable at dt=3.14"),
        (SPRING | {"dt": 2 * np.pi}, "not stabilisable at dt=6.28"),
        ({"noise": 1, "dt": 0}, "Noise needs dt > 0"),
        ({"G": [0, 1]}, "needs a strength"),
        ({"states": aj.Box(-1, 1)}, "states must be a Box of 2"),
    ],
)
def test_bad_problems_are_named(changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        aj.LinearQuadratic(**DOUBLE | changes)


@pytest.mark.parametrize(
    ("changes", "over"), [({"B": [1, 0]}, {"gamma": [0.9, 1]}), (SPRING, {"dt": [1, np.pi]})]
)
def test_every_cell_of_a_sweep_is_checked(changes, over):
    env = aj.LinearQuadratic(**DOUBLE | changes)
    with pytest.raises(ValueError, match="not stabilisable"):
        aj.run(env, aj.AdvantageUpdating(), over=over)


def test_a_hidden_unstable_mode_is_found_in_any_basis():
    for seed in range(20):
        draw = np.random.default_rng(seed).normal
        A, B, T = draw(size=(4, 4)), draw(size=(4, 1)), linalg.qr(draw(size=(4, 4)))[0]
        A[3], B[3] = [0, 0, 0, -0.5], 0
        aj.LinearQuadratic(T @ A @ T.T, T @ B, 1, 1)
        A[3, 3] = 0.5
        with pytest.raises(ValueError, match=r"not stabilisable.*eigenvalue 0\.5"):
            aj.LinearQuadratic(T @ A @ T.T, T @ B, 1, 1)


def test_default_ranges_follow_the_matrices_and_given_ones_stay():
    in_millimetres = {"A": [[0, 1e3], [0, 0]], "Q": [1e-6, 1]}
    assert aj.LinearQuadratic(**DOUBLE).states.high == (1, 1)
    position, speed = aj.LinearQuadratic(**DOUBLE).replace(**in_millimetres).states.high
    assert 250 < position / speed < 4000
    box = aj.Box([-2, -3], [2, 3])
    assert aj.LinearQuadratic(**DOUBLE, states=box).replace(**in_millimetres).states == box
