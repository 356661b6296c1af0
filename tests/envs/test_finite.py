import sys

import gymnasium
import jax
import numpy as np
import pytest
from finite_support import dense, random_arrays
from scipy import integrate, linalg, sparse

import advjax as aj

F = aj.FiniteMDP
P = np.array([[[0.5, 0.5], [0.8, 0.2]], [[0, 1], [0.1, 0.9]]])
R = np.array([[5.0, 10], [-1, 2]])


def boxed(matrices):
    array = np.empty(len(matrices), object)
    array[:] = matrices
    return array


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        jax.numpy.asarray,
        lambda x: x.astype(np.float32),
        lambda x: [sparse.csr_matrix(each) for each in x],
        lambda x: tuple(sparse.coo_array(each) for each in x),
        lambda x: boxed([sparse.csc_matrix(each) for each in x]),
    ],
)
def test_every_form_of_arrays_gives_the_same_problem(form):
    by_transition = np.repeat(R.T[..., None], 2, axis=2)
    for rewards in (R, R.tolist(), R.astype(int), sparse.csr_matrix(R), form(by_transition)):
        found = dense(F.from_arrays(form(P), rewards))
        np.testing.assert_allclose(found[0], P, atol=1e-7)
        np.testing.assert_allclose(found[1], R, atol=1e-12)


def test_rewards_by_state_and_by_transition():
    np.testing.assert_allclose(dense(F.from_arrays(P, [1, 2]))[1], [[1, 1], [2, 2]])
    rewards = np.arange(8).reshape(2, 2, 2)
    np.testing.assert_allclose(dense(F.from_arrays(P, rewards))[1], (P * rewards).sum(2).T)


def changed(array, where, value):
    array = array.copy()
    array[where] = value
    return array


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"P": changed(P, (1, 0, 1), 0.9)}, "state 0, action 1 must sum to 1; they sum to 0.9"),
        ({"P": changed(P, (0, 1), 0)}, "state 1, action 0 must sum to 1.*available="),
        ({"P": changed(P, (0, 1, 0), np.nan)}, "probability .* nan for state 1, action 0"),
        ({"P": changed(P, (1, 1), [-0.5, 1.5])}, "-0.5 for state 1, action 1"),
        ({"R": changed(R, (0, 1), np.nan)}, "reward must be finite; got nan for state 0, action 1"),
        ({"P": np.full((3, 2, 3), 1 / 3)}, "action 0 has shape .2, 3.*swapaxes"),
        ({"P": P[0]}, r"P must have shape \[actions, states, states\]"),
        ({"P": [[[1, 0], [1]]]}, "P for action 0 must be a rectangular"),
        ({"R": [1, 2, 3]}, r"R must have shape .*got \[3\]"),
        ({"R": np.zeros((3, 2, 2))}, "R by transition must have P's shape"),
        ({"start": 2}, "start must be a state from 0 to 1"),
        ({"start": [0.5, 0.6]}, "probabilities that sum to 1"),
        ({"terminal": [5]}, "terminal must be states from 0 to 1"),
        ({"available": [[1, 1], [0, 0]]}, "State 1 has no available action"),
        ({"available": [True, False]}, "available must be a Boolean mask of shape"),
        ({"dt": 0}, "dt must be finite and greater than 0"),
        ({"gamma": 1.1}, "gamma must be above 0"),
    ],
)
def test_bad_arrays_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        F.from_arrays(**{"P": P, "R": R} | arguments)


def test_every_way_to_write_an_end():
    moves, rewards = np.eye(3)[None, [1, 2, 2]], [1, 2, 0]
    by_transition = np.zeros((1, 3, 3), bool)
    by_transition[..., 2] = True
    for terminal in (None, 2, [2], {2}, [False, False, True], [0, 0, 1], by_transition):
        mdp = F.from_arrays(moves, rewards, gamma=1, terminal=terminal)
        np.testing.assert_allclose(aj.solve(mdp).values, [3, 2, 0])
        np.testing.assert_allclose(mdp.start, [0.5, 0.5, 0])
    early = F.from_arrays(changed(moves, (0, 1), np.nan), rewards, gamma=1, terminal=1)
    np.testing.assert_allclose(aj.solve(early).values, [1, 0, 0])


@pytest.mark.parametrize(
    "mdp",
    [
        F.from_arrays(*random_arrays(0, 30, 3)[:2], start=np.arange(30) / 435),
        F.random(30, 3, 5),
        F.random(30, 3, 20),
        F.from_arrays(
            [np.eye(30)[::-1]] * 2 + [np.eye(30) * 0.5 + np.eye(30)[:1] * 0.5], np.ones(30)
        ),
        F.from_arrays([changed(np.eye(30)[::-1], 7, 1 / 30)] * 3, np.ones(30)),
    ],
    ids=["padded", "compared", "bisected", "mixed", "ragged"],
)
def test_draws_follow_the_chances(mdp):
    keys = jax.random.split(jax.random.key(0), 40_000)
    draw = jax.jit(jax.vmap(lambda key: (mdp.step(7, 2, key).next_state, mdp.reset(key))))
    for drawn, chances in zip(draw(keys), (dense(mdp)[0][2, 7], mdp.start), strict=True):
        shares = np.bincount(drawn, minlength=30) / len(keys)
        assert (np.abs(shares - chances) <= 5 * np.sqrt(chances / len(keys))).all()


@pytest.mark.parametrize(("dt", "gamma"), [(1e-6, 0.9), (0.3, 1), (40, 0.8)])
def test_a_chain_is_discretised_exactly(dt, gamma):
    random = np.random.default_rng(0)
    rates, rewards = random.random((2, 4, 4)) * (1 - np.eye(4)), random.normal(size=(4, 2))
    generators = rates - np.eye(4) * rates.sum(2, keepdims=True)
    for mdp in (
        F.from_rates(rates, rewards, dt=dt, gamma=gamma),
        F.from_rates(generators, rewards, dt=7, gamma=0.5).replace(dt=dt, gamma=gamma),
    ):
        for u, generator in enumerate(generators):
            flow = lambda t: gamma**t * linalg.expm(generator * t) @ rewards[:, u]  # noqa: B023, E731
            np.testing.assert_allclose(dense(mdp)[0][u], linalg.expm(generator * dt), rtol=1e-10)
            np.testing.assert_allclose(dense(mdp)[1][:, u], integrate.quad_vec(flow, 0, dt)[0])


def test_a_chain_with_an_end_and_a_missing_action():
    rates, offered = [[[0, 2], [0, 0]], [[0, np.nan], [0, 0]]], [[True, False], [True, True]]
    mdp = F.from_rates(rates, [-1, 9], dt=0.1, gamma=1, terminal=1, available=offered)
    np.testing.assert_allclose(aj.solve(mdp).values, [-0.5, 0], atol=1e-12)


@pytest.mark.parametrize(
    ("row", "reward", "message"),
    [
        ([-1, 0], 0, "at least 0; got -1 for state 1, action 0"),
        ([1, -3], 0, "diagonal .* state 1, action 0"),
        ([1, 0], np.inf, "reward rate must be finite; got inf for state 1"),
    ],
)
def test_bad_rates_are_named(row, reward, message):
    with pytest.raises(ValueError, match=message):
        F.from_rates([[[0, 1], row]], [0, reward], dt=1)


def test_a_grid_can_be_frozen_lake():
    lake = F.from_gymnasium("FrozenLake-v1")
    for text in ("SFFF\nFHFH\nFFFH\nHFFG", "\n  S . . .\n  . H . H\n  . . . H\n  H . . G\n"):
        grid = F.from_grid(text, slip=2 / 3)
        for ours, theirs in zip(
            (*dense(grid), grid.start), (*dense(lake), lake.start), strict=True
        ):
            np.testing.assert_allclose(ours, theirs, atol=1e-15)
        assert grid.layout == lake.layout


def test_grid_options():
    mdp = F.from_grid(["S~X", "##G"], gamma=1, rewards={"~": -3}, step_reward=-1, terminal="XG")
    assert aj.solve(mdp).values[0] == pytest.approx(-5)
    for text, message in (("S.\n.", "Row 1"), ("S?G", "'.' at row 0, column 1"), ("", "empty")):
        with pytest.raises(ValueError, match=message):
            F.from_grid(text)


def test_gymnasium_by_name_or_by_object(monkeypatch):
    by_name = F.from_gymnasium("FrozenLake-v1", is_slippery=False, gamma=0.5)
    by_object = F.from_gymnasium(gymnasium.make("FrozenLake-v1", is_slippery=False), gamma=0.5)
    assert aj.solve(by_name).values[0] == aj.solve(by_object).values[0] == pytest.approx(0.5**5)
    with pytest.raises(TypeError, match="does not publish its transitions"):
        F.from_gymnasium("CartPole-v1")
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(ImportError, match='extra `gymnasium`: pip install "gymnasium"'):
        F.from_gymnasium("FrozenLake-v1")


def test_random_problems_follow_their_arguments():
    first, again, other = (dense(F.random(9, 2, 4, seed=seed))[0] for seed in (1, 1, 2))
    assert ((first > 0).sum(2) == 4).all()
    assert (first == again).all()
    assert (first != other).any()
    slow = dense(F.random(9, 2, 9, dt=1e-3, jump_rate=2))[0]
    assert 0.998 <= slow[0].diagonal().min() < 0.9985
