"""What is particular to each basis."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import advjax as aj
from advjax.functions.action_terms import Parabola
from advjax.functions.neighbours import lattice

SQUARE = aj.Box([0, 0], [1, 1])
pytestmark = pytest.mark.usefixtures("x64")


def features(basis, states, box=SQUARE):
    return np.asarray(jax.jit(lambda xs: jax.vmap(basis.prepare(box).features)(xs))(states))


def places(basis, states):
    return np.asarray(jax.jit(lambda xs: jax.vmap(basis.prepare(SQUARE).active)(xs)[0])(states))


def random_states(count):
    return np.random.default_rng(0).random((count, 2))


def misfit(columns, target):
    return np.abs(columns @ np.linalg.lstsq(columns, target)[0] - target).max()


def test_polynomials_span_their_degree_and_no_more():
    x, y = (states := random_states(50)).T
    columns = features(aj.Polynomial(3), states)
    assert columns.shape == (50, 10)
    assert misfit(columns, 1 + x * y * y - 2 * x**3) < 1e-12 < 1e-3 < misfit(columns, x**4)


def test_radial_features_span_the_normalised_bumps():
    states, centres = random_states(30), np.array([[0.1, 0.2], [0.9, 0.3], [0.5, 0.8], [0.4, 0.4]])
    bumps = np.exp(-((states[:, None] - centres) ** 2).sum(2) / (2 * 0.25**2))
    columns = features(aj.RadialBasis(points=centres, width=0.5), states)
    assert misfit(columns, bumps / bumps.sum(1, keepdims=True)) < 1e-10


def test_neighbours_are_the_nearest_points():
    states, points = np.split(random_states(60), [40])
    expected = ((states[:, None] - points) ** 2).sum(2).argsort(1)[:, :2]
    assert (places(aj.NearestNeighbours(points=points, neighbours=2), states) == expected).all()


@pytest.mark.parametrize(("size", "axes"), [(24, 1), (100, 2), (60, 3), (40, 6)])
def test_shortlists_find_the_nearest_even_outside_the_box(size, axes):
    states = np.random.default_rng(0).uniform(-0.5, 1.5, (2000, axes))
    expected = ((states[:, None] - lattice(size, axes)) ** 2).sum(2).argsort(1)[:, :3]
    basis = aj.NearestNeighbours(size).prepare(aj.Box(0, [1] * axes))
    assert (jax.jit(jax.vmap(basis.active))(states)[0] == expected).all()


def test_a_tree_cuts_at_the_middle_or_at_medians():
    states = random_states(64) ** 3
    expected = 2 * (states[:, 0] >= 0.5) + (states[:, 1] >= 0.5)
    assert (places(aj.KDTree(2), states)[:, 0] == expected).all()
    assert np.bincount(places(aj.KDTree(4, states), states)[:, 0]).tolist() == [4] * 16


def test_nearby_states_share_tiles_in_proportion():
    states = np.array([[0.01 + shift / 32, 0.5] for shift in range(6)] + [[-3, 0.5]])
    touched = places(aj.CMAC(tiles=8, tilings=4), states)
    assert (touched == touched[0]).sum(1).tolist() == [4, 3, 2, 1, 0, 0, 4]


def test_hashing_fills_the_table_evenly():
    touched = places(aj.CMAC(tiles=1000, capacity=64), random_states(4000))
    counts = np.bincount(touched.ravel())
    assert len(counts) == 64
    assert 180 < counts.min() <= counts.max() < 320


@pytest.mark.parametrize(
    ("basis", "touched"),
    [
        (aj.CMAC(15, 2), 2),
        (aj.CMAC(100, 32), 32),
        (aj.KDTree(10), 1),
        (aj.NearestNeighbours(400), 3),
    ],
    ids=repr,
)
def test_a_sparse_step_makes_nothing_as_large_as_its_table(basis, touched):
    f = basis.prepare(SQUARE, aj.Discrete(3))
    w, x = f.init(jax.random.key(0)), jnp.array([0.2, 0.7])

    def step(w):
        return f.nudge(w, x, jnp.int32(1), by=2 - f.maximum(w, x))

    large = [e for e in jax.make_jaxpr(step)(w).eqns if e.outvars[0].aval.size > 1000]
    assert {e.primitive.name for e in large} <= {"scatter", "scatter-add"}
    w = jax.jit(step)(w)
    assert np.count_nonzero(w) == touched
    np.testing.assert_allclose(jax.jit(f.action_values)(w, x), [0, 2, 0])


@pytest.mark.parametrize("box", [aj.Box(-1, 3), aj.Box([-1, 0], [3, 1])], ids=repr)
def test_the_greedy_action_beats_a_grid(box):
    terms = Parabola(box)
    grid = np.array([*itertools.product(*np.linspace(box.low, box.high, 41).T)])
    c = np.random.default_rng(0).normal(size=(200, terms.size))
    if terms.count > 1:  # coupled actions are exact only where the fit is concave
        c[:, 3:5] = -1 - np.abs(c[:, 3:5]) - np.abs(c[:, 5:])
    at = jax.jit(jax.vmap(lambda u: terms(u, float)))
    best = np.asarray(jax.jit(jax.vmap(terms.best, (0, None)))(c, None))
    assert ((best >= box.low) & (best <= box.high)).all()
    assert ((at(best) * c).sum(1) >= (c @ at(grid).T).max(1) - 1e-9).all()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: aj.Polynomial(-1), "degree must be a whole number"),
        (lambda: aj.Polynomial(40).prepare(SQUARE), "861 terms"),
        (lambda: aj.RadialBasis(width=0), "width must be"),
        (lambda: aj.RadialBasis(3, [[0, 0]]), "size or points, not both"),
        (lambda: aj.RadialBasis(points=[0, 1]).prepare(SQUARE), r"shape \[point, 2\]"),
        (lambda: aj.NearestNeighbours(2), "neighbours must be a whole number from 1 to 2"),
        (lambda: aj.CMAC(capacity=2), "capacity must be a whole number from 4"),
        (lambda: aj.KDTree(3, [0, 1]), "at least 8 points"),
        (lambda: aj.Features([1, 2]), "a function or a matrix"),
        (lambda: aj.Features(np.eye(2)).prepare(aj.Discrete(3)), "a row for each"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()
