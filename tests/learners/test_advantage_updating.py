import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import LEARNED

import advjax as aj
from advjax.learners.advantage_updating import Weights

START = Weights(np.array([-1.0, -1, -1]), np.array([-2.0]))


def updated(**settings):
    learner = aj.AdvantageUpdating(0.5, 0.25, **settings).prepare(aj.LQR())
    x, u = jnp.array([0.5]), jnp.array([1.0])
    transition = aj.Transition(x, u, jnp.array(-2.0), 2 * x, u, 0.5, 0.25)
    return learner.update(jax.tree.map(jnp.array, START), transition, jax.random.key(0))


def test_equations_21_and_22_by_hand():
    old_maximum, observed = -0.1875, (-1 + 0.5 * -2 + 0.5) / 0.5
    a = -1 + 0.5 * (old_maximum + observed + 1.75) * np.array([0.25, 0.5, 1])
    new_maximum = 0.25 * (a[0] - a[1] ** 2 / (4 * a[2]))
    result = updated(normalisations=0)
    np.testing.assert_allclose(result.advantage, a)
    np.testing.assert_allclose(result.value, -2 + 0.5 * (new_maximum - old_maximum) * 0.25, 1e-6)


def test_normalising_takes_the_maximum_to_zero_and_leaves_v():
    results = [updated(omega=0.5, normalisations=count) for count in (0, 3, 300)]
    maxima = [abs(a[0] - a[1] ** 2 / (4 * a[2])) for a, _ in results]
    assert maxima[0] > maxima[1] > 1e-4 > maxima[2]
    assert results[0].value == results[2].value


def test_q_and_a_start_from_the_same_weights():
    q, a = (aj.run(aj.LQR(), rule, steps=0) for rule in (aj.QLearning(), aj.AdvantageUpdating()))
    np.testing.assert_array_equal(q.parameters, a.parameters.advantage)
    assert 0.9e-4 < np.abs(q.parameters).max() <= 1e-4


def test_steps_do_not_depend_on_dt_or_precision():
    learner, over = aj.AdvantageUpdating(0.9, 0.3, 0.5), {"dt": [1e-4, 1e-8, 0]}
    medians = []
    for dtype in ("float64", "float32"):
        result = aj.run(aj.LQR(), learner, over=over, repeats=51, until=LEARNED, dtype=dtype)
        assert result.parameters.value.dtype == dtype
        medians.extend(result.steps_to_learn.median("repeat").values)
    assert max(medians) < 1.05 * min(medians)


def test_it_learns_the_exact_functions_in_continuous_time():
    k1, k2, k3, _ = aj.solve(env := aj.LQR(dt=0))
    weights = aj.run(env, aj.AdvantageUpdating(), steps=2000).parameters
    np.testing.assert_allclose(weights.value, -k2, 1e-9)
    np.testing.assert_allclose(weights.advantage, [[-k3 * k1**2, -2 * k3 * k1, -k3]] * 100, 1e-9)


def test_the_default_rates_are_stable():
    over = {"dt": [100, 5, 1, 0.1, 0], "gamma": [0.1, 0.9, 1]}
    result = aj.run(aj.LQR(), aj.AdvantageUpdating(), over=over, learners=2000, steps=1000)
    assert not result.data.diverged.any()


def test_the_default_rates_suit_a_value_function_of_another_scale():
    learner = aj.AdvantageUpdating(value_function=aj.Features(lambda x: 3 * x**2))
    assert aj.run(aj.LQR(), learner, learners=8).data.final_policy_error.max() < 1e-3


def test_a_reference_must_be_one_action():
    with pytest.raises(ValueError, match="reference must be one action"):
        aj.AdvantageUpdating(reference=[0, 0]).prepare(aj.LQR())


@pytest.mark.parametrize(
    "bad",
    [
        {"alpha": 0},
        {"beta": -1},
        {"omega": np.nan},
        {"normalisations": 1.5},
        {"normalisations": -1},
    ],
)
def test_bad_settings_are_named(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        aj.AdvantageUpdating(**bad)


def test_between_two_stepped_bases_the_cells_of_v_set_its_rate():
    def beta(a_tiles, v_tiles):
        rule = aj.AdvantageUpdating(function=aj.CMAC(a_tiles), value_function=aj.CMAC(v_tiles))
        return jax.jit(lambda env: rule.prepare(env).beta)(aj.LQR(dt=1e-3))

    assert beta(32, 4) == beta(4, 4) > 4 * beta(4, 32)
