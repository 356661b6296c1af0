import jax
import numpy as np
import pytest
from scipy import linalg
from support import compilations

import advjax as aj

CART_POLE = [[0, 1, 0, 0], [0, -0.18, 2.67, 0], [0, 0, 0, 1], [0, -0.45, 31.2, 0]]


def random_problem(seed):
    draw = np.random.default_rng(seed).normal
    q, r = draw(size=(4, 4)), draw(size=(2, 2))
    return draw(size=(4, 4)) / 2, draw(size=(4, 2)), q @ q.T, r @ r.T + 0.1 * np.eye(2)


def by_scipy(env):
    """P and K, with the step's cost by quadrature."""
    (n, m), dt = env.B.shape, env.dt
    if dt == 0:
        A = env.A + np.log(env.gamma) / 2 * np.eye(n)
        P = linalg.solve_continuous_are(A, env.B, env.Q, env.R)
        return P, np.linalg.solve(env.R, env.B.T @ P)
    drift, cost = (
        np.block([[env.A, env.B], [np.zeros((m, n + m))]]),
        linalg.block_diag(env.Q, env.R),
    )

    def flow(t):
        return env.gamma ** (t / 2) * linalg.expm(t * drift)

    nodes, weights = np.polynomial.legendre.leggauss(30)
    flows = np.array([flow(t) for t in dt * (nodes + 1) / 2])
    W = np.einsum("t,tji,jk,tkl->il", dt * weights / 2, flows, cost, flows)
    W, (F, G) = (W + W.T) / 2, np.hsplit(flow(dt)[:n], [n])
    P = linalg.solve_discrete_are(F, G, W[:n, :n], W[n:, n:], s=W[:n, n:])
    return P, np.linalg.solve(W[n:, n:] + G.T @ P @ G, W[n:, :n] + G.T @ P @ F)


def assert_near(found, wanted, tolerance=1e-8):
    assert np.linalg.norm(found - wanted) <= tolerance * np.linalg.norm(wanted)


@pytest.mark.parametrize("dt", [0, 1e-3, 0.1, 1, 5])
def test_agrees_with_scipy_on_random_systems(dt):
    for seed in range(10):
        env = aj.LinearQuadratic(*random_problem(seed), dt=dt, gamma=[1, 0.9][seed % 2])
        solution, (P, K) = aj.solve(env), by_scipy(env)
        assert_near(solution.value_matrix, P)
        assert_near(solution.gain, K)


@pytest.mark.parametrize("dt", [0, 0.02])
@pytest.mark.parametrize("R", [1e-4, 1, 1e4])
def test_agrees_with_scipy_on_the_cart_pole(dt, R):
    env = aj.LinearQuadratic(CART_POLE, [0, 1.82, 0, 4.55], [1, 0, 1, 0], R, dt=dt, gamma=1)
    assert_near(aj.solve(env).gain, by_scipy(env)[1])


def test_the_gain_leaves_its_continuous_limit_in_proportion_to_dt():
    env = aj.LinearQuadratic(*random_problem(0))
    limit, tiny, small = (aj.solve(env.replace(dt=dt)).gain for dt in (0, 1e-8, 1e-6))
    assert_near((tiny - limit) / 1e-8, (small - limit) / 1e-6, 1e-4)


@pytest.mark.parametrize("gamma", [0.1, 0.9, 1])
@pytest.mark.parametrize("dt", [5, 1, 1e-3, 1e-8, 0])
def test_one_dimension_is_the_lqr(dt, gamma):
    ours = aj.solve(aj.LinearQuadratic(0, 1, 1, 1, dt=dt, gamma=gamma))
    papers, x, u = aj.solve(aj.LQR(dt=dt, gamma=gamma)), [0.3, -1], [0.5, 2]
    assert_near(ours.policy(x)[:, 0], papers.policy(x), 1e-12)
    assert_near(ours.advantage(x, u), papers.advantage(x, u), 1e-12)
    assert_near(ours.q(x, u), papers.q(x, u), 1e-12)


def test_the_cost_of_noise_has_its_closed_form_limit():
    G = np.array([[1, 0], [2, 1], [0, 0], [0, 3]])
    solution = aj.solve(aj.LinearQuadratic(*random_problem(1), dt=1e-8, noise=0.5, G=G))
    wanted = 0.25 * np.trace(G.T @ solution.value_matrix @ G) / -np.log(0.9)
    assert_near(-solution.value(np.zeros(4)), wanted, 1e-7)


def test_gradients_match_the_closed_form(x64):
    def gain(a):
        return aj.solve(aj.LinearQuadratic(a, 1, 1, 1, dt=0, gamma=1)).gain[0, 0]

    assert_near(jax.jit(jax.grad(gain))(2.0), 1 + 2 / 5**0.5)  # K = a + √(a² + 1)


def test_an_answer_lost_to_rounding_is_refused():
    with pytest.raises(ValueError, match="ill-conditioned"):
        aj.solve(aj.LinearQuadratic(10, 1, 1, 1, dt=5))


def test_other_matrices_compile_nothing():
    first, second = (aj.LinearQuadratic(CART_POLE, [0, 1.82, 0, 4.55], 1, R) for R in (1, 1e6))
    assert first.states != second.states
    aj.solve(first)
    with compilations() as seen:
        aj.solve(second)
    assert not seen
