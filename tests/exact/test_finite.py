import itertools
from fractions import Fraction

import gymnasium
import numpy as np
import pytest
from finite_support import by_linear_programming, dense, policy_values, random_arrays

import advjax as aj

F = aj.FiniteMDP


def deterministic(successors, rewards, **options):
    """From [state][action] lists. The last state is terminal."""
    P = np.eye(len(successors))[np.transpose(successors)]
    return F.from_arrays(P, rewards, terminal=len(successors) - 1, **{"gamma": 1} | options)


@pytest.mark.parametrize("seed", range(60))
def test_solve_matches_linear_programming(seed):
    gamma, dt = [(0.5, 1), (0.99, 1), (0.9, 0.01), (0.3, 7)][seed % 4]
    P, R, available, ends = random_arrays(seed, ending=0.1 * (seed % 3))
    mdp = F.from_arrays(P, R, gamma=gamma, dt=dt, available=available, terminal=ends)
    g, going_on = gamma**dt, P * ~ends
    expected, found = by_linear_programming(going_on, R, g, available), aj.solve(mdp, tol=1e-8)
    assert found.error_bound <= 1e-8
    np.testing.assert_allclose(found.values, expected, atol=1e-8, rtol=0)
    q = np.where(available, R + g * (going_on @ expected).T, -np.inf)
    np.testing.assert_allclose(found.q, q, atol=1e-8, rtol=0)
    np.testing.assert_allclose(found.advantages, (q - expected[:, None]) / dt, atol=3e-8 / dt)
    np.testing.assert_allclose(policy_values(going_on, R, g, found.policy), expected, atol=1e-8)


@pytest.mark.parametrize("method", ["auto", "synchronous", "asynchronous"])
@pytest.mark.parametrize("tol", [1, 1e-3, 1e-8])
def test_the_bound_holds_for_every_method(method, tol):
    for seed in range(3):
        P, R, available, ends = random_arrays(seed, 10, 3, ending=0.05 * seed)
        mdp = F.from_arrays(P, R, gamma=0.95, available=available, terminal=ends)
        found = aj.solve(mdp, tol=tol, method=method)
        error = np.abs(found.values - by_linear_programming(P * ~ends, R, 0.95, available)).max()
        assert error <= found.error_bound <= tol


def test_the_bound_covers_rounding():
    gamma = 1 - 2.0**-30
    found = aj.solve(F.from_arrays([[[0, 1], [1, 0]]], [0.1, 0.7], gamma=gamma))
    g, (a, b) = Fraction(gamma), map(Fraction, (0.1, 0.7))
    assert abs(Fraction(found.values[0]) - (a + g * b) / (1 - g * g)) <= found.error_bound < 1e-4


def test_a_missed_tolerance_raises():
    with pytest.raises(ValueError, match="float64 can certify no better"):
        aj.solve(F.random(5, 2), tol=1e-18)
    with pytest.raises(ValueError, match="too long to solve in float64"):
        aj.evaluate_policy(F.from_arrays([[[0, 1], [1, 0]]], [1, 2], dt=1e-20), [0, 0])
    with pytest.raises(ValueError, match="max_iterations is 2"):
        aj.solve(F.random(5, 2), method="synchronous", max_iterations=2)
    with pytest.raises(ValueError, match="Did you mean 'synchronous'"):
        aj.solve(F.random(5, 2), method="synchronus")


@pytest.mark.parametrize(
    ("name", "gamma", "value"),
    [
        ("FrozenLake-v1", 0.99, 0.5420259320),
        ("CliffWalking-v1", 0.99, -12.2478977001),
        ("FrozenLake-v1", 1, 14 / 17),
        ("FrozenLake8x8-v1", 1, 1),
        ("CliffWalking-v1", 1, -13),
    ],
)
def test_known_values(name, gamma, value):
    mdp = F.from_gymnasium(name, gamma=gamma)
    found = aj.solve(mdp, tol=1e-8)
    assert mdp.start @ found.values == pytest.approx(value, abs=1e-10)
    assert mdp.start @ aj.evaluate_policy(mdp, found.policy) == pytest.approx(value, abs=1e-10)
    assert mdp.start @ aj.solve(mdp, method="synchronous").values == pytest.approx(value, abs=1e-8)


def test_taxis_episodes_end_where_its_table_says():
    """Its last states lead on to others, so ignoring `terminated` would pay for many trips."""
    name = next(name for name in gymnasium.registry if name.startswith("Taxi"))
    game = gymnasium.make(name).unwrapped
    table = np.array([[game.P[x][u][0] for u in range(6)] for x in range(500)])
    _, successors, rewards, ends = np.moveaxis(table, -1, 0)
    values = np.zeros(500)
    for _ in range(30):  # more than the longest trip
        values = (rewards + 0.99 * (1 - ends) * values[successors.astype(int)]).max(1)
    found = aj.solve(F.from_gymnasium(name, gamma=0.99))
    np.testing.assert_allclose(found.values, values, 1e-7)
    assert "q=<array of shape (500, 6)>" in repr(found)
    with pytest.raises(TypeError, match="from_gymnasium"):
        aj.solve(game)


@pytest.mark.parametrize(
    "mdp",
    [
        F.random(3000, 3, 4, gamma=0.999),
        F.random(3000, 3, 1, gamma=0.999),
        F.random(600, 2, 2, gamma=0.9, dt=1e-6, jump_rate=1),
        F.from_grid(["S" + "." * 29, *["." * 30] * 28, "." * 29 + "G"], gamma=0.999, slip=0.3),
    ],
    ids=["tangle", "deterministic", "chain", "grid"],
)
def test_larger_problems_of_each_shape(mdp):
    found = aj.solve(mdp, tol=1e-8)
    np.testing.assert_allclose(aj.evaluate_policy(mdp, found.policy), found.values, atol=1e-7)


@pytest.mark.parametrize("seed", range(60))
def test_gamma_one_against_every_policy(seed):
    """Costs are 0 or 1 and ends pay, so there are free cycles but no gainful ones."""
    random = np.random.default_rng(seed)
    P, _, available, ends = random_arrays(seed, 5, 2, ending=0.15)
    R = np.where(ends, random.normal(size=P.shape), -1.0 * (random.random((2, 5, 1)) < 0.4))
    mdp = F.from_arrays(P, R, gamma=1, available=available, terminal=ends)
    best, x = np.full(5, -np.inf), np.arange(5)
    for policy in map(list, itertools.product(*map(np.flatnonzero, available))):
        step, total = (P * ~ends)[policy, x], (P * R).sum(2)[policy, x]
        for _ in range(36):
            total, step = total + step @ total, step @ step
        best = np.maximum(best, total)
    if best.min() < -1e7:
        with pytest.raises(ValueError, match="unbounded"):
            aj.solve(mdp)
        return
    found = aj.solve(mdp)
    np.testing.assert_allclose(found.values, best, atol=1e-7, rtol=1e-7)
    np.testing.assert_allclose(aj.evaluate_policy(mdp, found.policy), best, atol=1e-7, rtol=1e-7)


@pytest.mark.parametrize(
    "mdp",
    [
        F.random(5, 2, gamma=1),
        deterministic([[0, 1], [1, 1]], [[1e-3, 5], [0, 0]]),
        deterministic([[0, 0], [1, 1]], [[-1, -2], [0, 0]]),
        deterministic([[1, 2], [0, 2], [2, 2]], [[1, 0], [-1, -5], [0, 0]]),
    ],
    ids=["endless", "gainful cycle", "trapped", "cancelling cycle"],
)
def test_gamma_one_is_refused_where_values_are_unbounded(mdp):
    with pytest.raises(ValueError, match=r"unbounded or undefined.*state"):
        aj.solve(mdp)


def test_value_iteration_sweep_by_sweep():
    P, R, available, _ = random_arrays(3, 7, 3)
    mdp, order = F.from_arrays(P, R, gamma=0.8, available=available), [6, 2, 2, 0, 5]

    def backup(values):
        return np.where(available, R + 0.8 * (P @ values).T, -np.inf).max(1)

    values = np.arange(7.0)
    np.testing.assert_allclose(aj.value_iteration(mdp, 2, initial=values), backup(backup(values)))
    found = aj.value_iteration(mdp, 3, order=order, initial=values)
    for x in order * 3:
        values[x] = backup(values)[x]
    np.testing.assert_allclose(found, values)


def test_evaluating_policies_of_every_form():
    mdp, random = F.random(6, 3, gamma=0.9), np.random.default_rng(0)
    P, R = dense(mdp)
    policies = random.integers(3, size=(2, 4, 6))
    expected = [[policy_values(P, R, 0.9, policy) for policy in row] for row in policies]
    for form in (policies, policies.tolist(), policies * 1.0, np.eye(3)[policies]):
        np.testing.assert_allclose(aj.evaluate_policy(mdp, form), expected)
    mixed = random.dirichlet(np.ones(3), 6)
    expected = np.linalg.solve(
        np.eye(6) - 0.9 * np.einsum("xu,uxy->xy", mixed, P), (mixed * R).sum(1)
    )
    np.testing.assert_allclose(aj.evaluate_policy(mdp, mixed), expected)


def test_bad_policies_are_named():
    mdp = deterministic(
        [[0, 1], [1, 0], [2, 2]], -np.ones((3, 2)), available=[[1, 1], [1, 0], [1, 1]]
    )
    for policy, message in (
        ([0, 2, 0], "from 0 to 1; got 2 in state 1"),
        ([0, 1, 0], "action 1 in state 1, which lacks it"),
        (np.ones((3, 2)), "sum to 1"),
        ([0, 0], "got shape"),
        ([0, 0, 0], "unbounded"),
    ):
        with pytest.raises(ValueError, match=message):
            aj.evaluate_policy(mdp, policy)


def limits(P, r):
    """ρ and σ from the limiting matrix, which a lazy copy of the chain converges to."""
    limit = (P + np.eye(len(r))) / 2
    for _ in range(40):
        limit = limit @ limit
        limit /= limit.sum(1, keepdims=True)
    return limit @ r, np.linalg.solve(np.eye(len(r)) - P + limit, r - limit @ r)


@pytest.mark.parametrize("seed", range(30))
def test_average_reward_against_every_policy(seed):
    """Few successors and whole rewards give periods, several classes, and ties in ρ."""
    random, x = np.random.default_rng(seed), np.arange(5)
    P = np.eye(5)[random.integers(5, size=(1 + seed % 2, 2, 5))].mean(0)
    R = random.integers(2, size=(5, 2)) * 1.0
    mdp, policies = F.from_arrays(P, R), np.array(list(itertools.product(range(2), repeat=5)))
    rho, sigma = np.swapaxes([limits(P[u, x], R[x, u]) for u in policies], 0, 1)
    found, best = aj.average_reward(mdp, policies), aj.average_reward(mdp)
    np.testing.assert_allclose([found.rho, found.sigma], [rho, sigma], atol=1e-9)
    np.testing.assert_allclose(best.rho, rho.max(0), atol=1e-9)
    np.testing.assert_allclose(
        best.sigma, sigma[(rho > rho.max(0) - 1e-9).all(1)].max(0), atol=1e-9
    )
