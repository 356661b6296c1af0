import re

import numpy as np
import pytest
import scipy.stats
from support import LEARNED

import advjax as aj
from advjax.experiments.summary import summarise


@pytest.fixture(scope="module")
def sweep():
    return aj.run(
        aj.LQR(), aj.QLearning(), over={"dt": [1, 0.1], "alpha": [0.3, 0.4, 9]}, until=LEARNED
    )


def test_the_interval_is_students(sweep):
    cell = sweep.data.sel(dt=0.1, alpha=0.4)
    final, last = cell.final_policy_error.values, cell.sel(step=cell.steps_run)
    expected = scipy.stats.t.interval(0.95, 99, final.mean(), scipy.stats.sem(final))
    np.testing.assert_allclose([last.policy_error_low, last.policy_error_high], expected)


def test_policies_are_each_cells_own(sweep):
    actions = sweep.policy([[0.5], [-1]])
    assert actions.shape == (2, 3, 100, 2, 1)
    for row, dt in enumerate([1, 0.1]):
        best = aj.solve(aj.LQR(dt)).policy([0.5, -1])
        np.testing.assert_allclose(actions[row, 0, :, :, 0].mean(0), best, atol=2e-3)
    np.testing.assert_array_equal(sweep.policy([0.5, -1]), actions)
    np.testing.assert_array_equal(sweep.policy(-1), actions[..., 1:, :])
    with pytest.raises(ValueError, match=r"shape \[batch, 1\]; got \[1, 2\]"):
        sweep.policy([[1, 2]])


def test_the_summary_shows_counts_and_failures(sweep):
    text = repr(sweep)
    assert f"{sweep.steps_to_learn.sel(dt=0.1, alpha=0.4).item():,.0f}" in text
    assert "never" in text
    assert "learners diverged" in text
    assert "policy_error &lt; 0.001" in sweep._repr_html_()


def test_a_large_sweep_has_a_short_summary():
    result = aj.run(aj.LQR(), aj.QLearning(), over={"dt": np.linspace(0.1, 1, 500)}, steps=1)
    assert len(repr(result).splitlines()) < 25
    assert "500 completed" in repr(result)


def test_the_settings_and_versions_are_kept(sweep):
    attributes = sweep.data.attrs
    assert (attributes["seed"], attributes["env.gamma"]) == (0, 0.9)
    assert attributes["advjax_version"] == aj.__version__


def test_a_grid_of_states_keeps_its_shape(sweep):
    states = np.linspace(-1, 1, 6).reshape(2, 3, 1)
    flat = sweep.policy(states.ravel())
    np.testing.assert_array_equal(sweep.policy(states), flat.reshape(2, 3, 100, 2, 3, 1))


def test_tables_have_a_row_for_each_run_learner_or_step(sweep):
    cell = sweep.data.sel(dt=0.1, alpha=0.4)
    runs, learners, steps = (
        sweep.to_dataframe(per).query("dt == 0.1 and alpha == 0.4")
        for per in ("run", "learner", "step")
    )
    assert [*runs.columns[:4]] == ["dt", "alpha", "outcome", "steps_to_learn"]
    assert runs.steps_to_learn.item() == cell.steps_to_learn
    assert runs.final_policy_error.item() == pytest.approx(cell.final_policy_error.values.mean())
    np.testing.assert_array_equal(learners.final_policy_error, cell.final_policy_error)
    np.testing.assert_array_equal(steps.policy_error, cell.policy_error.dropna("step"))
    assert sweep.to_dataframe().query("alpha == 9").final_policy_error.isna().all()
    assert len(sweep.sel(dt=1, alpha=9).to_dataframe()) == 1
    with pytest.raises(ValueError, match="Did you mean 'step'"):
        sweep.to_dataframe("steps")


@pytest.mark.parametrize(
    ("finals", "text"),
    [
        ([2700, 2778, 2856], "2,778 ± 194"),
        ([0.5, 0.51, 0.52], "0.510 ± 0.025"),
        ([1e-9, 2e-9, 3e-9], "2e-09 ± 2.5e-09"),
        ([0.25, 0.25, 0.25], "0.25"),
        ([1, np.inf, 1], "inf"),
    ],
)
def test_the_summary_fits_a_page_and_rounds_means_to_their_intervals(finals, text):
    metrics = [f"metric_{index}" for index in range(9)]
    settings = {"learner": "L", "env": "E", "learners": 3, "steps": 1, "seed": 0}
    variables = {
        "outcome": (("dt",), np.array(["completed"])),
        "diverged": (("dt",), np.zeros(1)),
        **{f"final_{name}": (("dt", "learner"), np.array([finals])) for name in metrics},
    }
    settings |= {"until": None, "seconds": None}
    lines = summarise(settings, metrics, variables, {"dt": (("dt",), np.array([7.0]))}).splitlines()
    assert lines[0] == "L on E: 3 learners, 1 step, seed 0"
    assert max(map(len, lines)) <= 100
    cells = [cell for line in lines if line.startswith("7 ") for cell in re.split("  +", line)]
    assert cells.count(text) == 9
