import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import read_table

import advjax as aj

ROWS = read_table("lqr_constants.csv")


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-13), ("float32", 1e-5)])
def test_constants_match_80_digit_quadrature(dtype, tolerance):
    for row in ROWS:
        solution = aj.solve(aj.LQR(row["dt"], row["gamma"]), dtype=dtype)
        assert solution.k1.dtype == dtype
        np.testing.assert_allclose(solution[:3], [row["k1"], row["k2"], row["k3"]], rtol=tolerance)


def test_step_costs_match_80_digit_quadrature(x64):
    dt, gamma = (np.array([row[name] for row in ROWS]) for name in ("dt", "gamma"))
    costs = jax.vmap(lambda dt, gamma: aj.LQR(dt, gamma).step_cost())(dt, gamma)
    expected = [[row[name] for row in ROWS] for name in ("c_xx", "c_xu", "c_uu")]
    np.testing.assert_allclose(costs, expected, rtol=1e-13)


@pytest.mark.parametrize(("dt", "gamma"), [(5, 0.9), (0.3, 0.5)])
def test_equations_43_to_46_with_the_erratum_in_45(dt, gamma, x64):
    g, ln, x, u = gamma**dt, np.log(gamma), 0.7, -0.2
    h, c = 1 - g, 2 + ln**2
    s = np.sqrt(c**2 * h**2 - 4 * dt**2 * g * ln**2)
    k1 = h / dt * (-c * h - 2 * dt * ln + s) / (c * (1 - g**2) + 4 * dt * g * ln + h * s)
    k2 = (c * h**2 - 2 * dt**2 * g * ln**2 - h * s) / (2 * dt**2 * g * ln**3)
    k3 = (c * (g**2 - 1) - 4 * dt * g * ln - h * s) / (2 * dt * ln**3)
    np.testing.assert_allclose(aj.solve(aj.LQR(dt, gamma))[:3], [k1, k2, k3], rtol=1e-10)
    squares = (h - dt**2 * g) * u**2 + h * x**2 - 2 * dt * g * u * x
    reward = (2 * h * u**2 + 2 * u * ln * (u * dt * g - h * x) + ln**2 * squares) / ln**3
    step = aj.LQR(dt, gamma).step(np.array([x]), np.array([u]), jax.random.key(0))
    assert step.reward == pytest.approx(reward, rel=1e-10)


def test_equations_48_to_53():
    dt, root, ln = 2, np.sqrt(1 + 4 / 12), np.log(0.9)
    k1 = (3 * dt + 6 * root) / (6 + 2 * dt**2 + 6 * dt * root)
    np.testing.assert_allclose(aj.solve(aj.LQR(dt, 1))[:3], [k1, root, 1 + dt**2 / 3 + dt * root])
    k = (ln + np.sqrt(4 + ln**2)) / 2
    np.testing.assert_allclose(aj.solve(aj.LQR(0, 0.9))[:3], [k, k, 1])
    np.testing.assert_allclose(aj.solve(aj.LQR(0, 1))[:3], 1)


@jax.jit
def observe(env, weights, x, u):
    value = aj.Quadratic().prepare(env.states)
    steps = jax.vmap(env.step, (0, 0, None))(x, u, jax.random.key(0))
    return steps, jax.vmap(lambda step: aj.observed_advantage(value, weights, step))(steps)


@pytest.mark.parametrize("gamma", [0.1, 0.9, 1])
@pytest.mark.parametrize("dt", [5, 1, 1e-2, 1e-8, 0])
def test_the_bellman_residual_is_zero(dt, gamma, x64):
    best = aj.solve(env := aj.LQR(dt, gamma))
    x, u = np.random.default_rng(0).uniform(-1, 1, (2, 50, 1))
    steps, observed = observe(env, -best.k2[None], x, u)
    np.testing.assert_allclose(observed, best.advantage(x, u)[:, 0], atol=3e-14)
    backed_up = steps.reward + gamma**dt * best.value(np.asarray(steps.next_state)[:, 0])
    np.testing.assert_allclose(best.q(x, u)[:, 0], backed_up, atol=1e-13)


def constants(dt, gamma):
    return jnp.array(aj.solve(aj.LQR(dt, gamma))[:3])


slopes = jax.jit(jax.jacrev(constants, (0, 1)))


@pytest.mark.parametrize(("dt", "gamma"), [(0.0, 1.0), (0.0, 0.9), (0.1, 0.5), (100.0, 0.01)])
def test_the_solution_is_differentiable(dt, gamma, x64):
    by_dt, by_gamma = slopes(dt, gamma)
    here, h = constants(dt, gamma), 1e-8
    np.testing.assert_allclose(by_dt, (constants(dt + h, gamma) - here) / h, 1e-4, 1e-6)
    np.testing.assert_allclose(by_gamma, (here - constants(dt, gamma - h)) / h, 1e-4, 1e-6)


def test_the_solution_is_numpy_and_takes_lists():
    best = aj.solve(aj.LQR(0, 1))
    assert isinstance(best.k1, np.float64)
    np.testing.assert_allclose(best.policy([1, 2]), [-1, -2])


def test_an_unknown_problem_or_option_is_refused():
    with pytest.raises(TypeError, match="LQR"):
        aj.solve("lqr")
    with pytest.raises(TypeError, match=r"Unknown LQR option 'tol'.*dtype"):
        aj.solve(aj.LQR(), tol=1e-8)
