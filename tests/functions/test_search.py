from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import advjax as aj

LINE = aj.Box(-1, 1)


class Given(aj.Function):
    formula: Any

    def __call__(self, weights, x, u=None):
        return self.formula(x, u)


def peak(formula, actions, x=0.0, **options):
    search = aj.Search(Given(formula), **options).prepare(LINE, actions)
    return np.asarray(search.greedy((), jnp.array([x])))


def test_it_finds_the_higher_of_two_peaks_and_a_peak_at_a_bound():
    def humps(x, u):
        return jnp.maximum(-((u[0] + 1) ** 2), x[0] - (u[0] - 2.13) ** 2)

    assert peak(humps, aj.Box(-2, 3), x=0.5) == pytest.approx(2.13, abs=0.011)
    assert peak(humps, aj.Box(-2, 3), x=-0.5) == pytest.approx(-1, abs=0.011)
    assert peak(lambda x, u: u[0], aj.Box(-2, 3)) == 3


def test_more_samples_find_a_narrow_peak_and_more_halvings_a_finer_answer():
    def spike(x, u):
        return jnp.maximum(-(u[0] ** 2), 1 - 100 * jnp.abs(u[0] - 0.613))

    assert peak(spike, LINE) == 0
    assert peak(spike, LINE, samples=201, halvings=0) == pytest.approx(0.61, abs=1e-5)
    assert peak(spike, LINE, samples=201, halvings=10) == pytest.approx(0.613, abs=2e-5)


@pytest.mark.parametrize("m", [2, 3])
def test_it_finds_the_peak_of_coupled_actions(m):
    best, shape = np.array([0.3, -0.7, 0.55], "f4")[:m], np.eye(m, dtype="f4") + 0.4
    found = peak(lambda x, u: -(u - best) @ shape @ (u - best), aj.Box(-1, [1] * m))
    np.testing.assert_allclose(found, best, atol=0.02)


def test_preparing_twice_changes_nothing():
    once = aj.Search().prepare(LINE, LINE)
    assert jax.tree.structure(once.prepare(LINE, LINE)) == jax.tree.structure(once)


@pytest.mark.parametrize(
    ("learner", "tolerance"),
    [
        (aj.AdvantageUpdating(function=aj.Search(aj.Quadratic())), 0.01),
        (aj.DeepAdvantageUpdating(function=aj.Search()), 0.04),
    ],
    ids=["quadratic", "network"],
)
def test_it_learns_the_regulator_at_any_dt_and_is_saved(learner, tolerance, tmp_path):
    xs, dts = np.linspace(-1, 1, 21), [0.1, 1e-6]
    result = aj.run(aj.LQR(), learner, over={"dt": dts}, learners=2, steps=1500, progress=False)
    for dt, found in zip(dts, policy := result.policy(xs), strict=True):
        best = -aj.solve(aj.LQR(dt=dt)).k1 * xs
        errors = np.linalg.norm(found[..., 0] - best, axis=1) / np.linalg.norm(best)
        assert (errors < tolerance).all()
    result.save(tmp_path / "run")
    np.testing.assert_array_equal(aj.load(tmp_path / "run").policy(xs), policy)


def test_what_cannot_work_is_refused():
    with pytest.raises(TypeError, match="Search needs actions in a Box"):
        aj.run(aj.CartPole(), aj.DeepAdvantageUpdating(function=aj.Search()), progress=False)
    with pytest.raises(TypeError, match="linear in its weights"):
        aj.LeastSquaresAdvantage(function=aj.Search())
    with pytest.raises(TypeError, match="unbounded"):
        aj.run(
            aj.LinearQuadratic([[0]], [[1]], [[1]], [[1]]),
            aj.QLearning(function=aj.Search(aj.Quadratic())),
        )
    with pytest.raises(TypeError, match="Search needs a function"):
        aj.Search(jnp.sin)
    with pytest.raises(ValueError, match="samples"):
        aj.Search(samples=1)
