import matplotlib.pyplot as plt
import numpy as np
import pytest
import scipy.stats
import xarray as xr
from support import LEARNED

import advjax as aj
from advjax.plot.style import fit_y_axis
from advjax.plot.sweeps import against_axis


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def axes_of(figure):
    figure.canvas.draw()
    return figure.axes[0]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def marks(ax):
    """Where the strip of failures has marks, by their shape and whether they are solid."""
    lines = ax.child_axes[0].lines
    return {(m.get_marker(), m.get_markerfacecolor() != "white"): [*m.get_xdata()] for m in lines}


def sweep(over, **options):
    return aj.run(aj.LQR(), aj.QLearning(), over=over, until=LEARNED, steps=2000, **options)


@pytest.mark.parametrize("learners", [1, 100])
def test_one_run_shows_its_curve_and_band(learners):
    result = aj.run(aj.LQR(), aj.AdvantageUpdating(), steps=500, learners=learners)
    ax = axes_of(result.plot())
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), result.data.policy_error)
    assert ax.get_yscale() == "log"
    if learners > 1:
        top = ax.collections[0].get_paths()[0].vertices[:, 1].max()
        assert top == pytest.approx(result.data.policy_error_high.max())


def test_a_sweep_shows_steps_to_learn_and_its_failures():
    result = sweep({"alpha": [1, 9], "dt": [0.1, 1e-3, 0.01]}, repeats=3)
    ax = axes_of(result.plot(x="dt"))
    medians = result.steps_to_learn.sel(alpha=1).sortby("dt").median("repeat", skipna=False)
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), medians)
    assert (ax.get_xlabel(), ax.get_xscale()) == ("dt (seconds)", "log")
    assert {"diverged", "unfinished", "alpha = 9"} <= set(legend(ax))
    curves = axes_of(result.plot("policy_error", where={"dt": 0.1}))
    assert legend(curves) == ["alpha = 1", "alpha = 9 (3 of 3 diverged)", "goal: 0.001"]
    assert marks(ax) == {("^", True): [1e-3], ("X", True): [1e-3, 0.01, 0.1]}


def test_a_large_grid_is_a_map():
    result = sweep({"dt": np.geomspace(0.01, 1, 8), "alpha": np.linspace(0.2, 3, 9)})
    ax = axes_of(result.plot(x="alpha"))
    np.testing.assert_array_equal(ax.images[0].get_array().filled(np.nan), result.steps_to_learn)
    assert "diverged" in legend(ax)
    with pytest.raises(ValueError, match="72 curves"):
        result.plot("policy_error")
    finals = axes_of(result.plot("policy_error", x="alpha")).images[0].get_array().filled(np.nan)
    np.testing.assert_allclose(finals, result.data.final_policy_error.mean("learner", skipna=False))
    with pytest.raises(ValueError, match="Did you mean 'policy_error'"):
        result.plot("policy error")


def test_continuous_time_has_a_place_on_the_axis():
    result = aj.run(aj.LQR(), aj.AdvantageUpdating(), over={"dt": [1, 1e-4, 0]}, until=LEARNED)
    assert axes_of(result.plot()).get_xscale() == "symlog"


def test_a_sweep_in_which_nothing_learned_still_draws():
    result = sweep({"alpha": [50, 90]})
    assert "diverged" in legend(axes_of(result.plot()))
    assert "alpha = 50 (diverged)" in legend(axes_of(result.plot("policy_error")))


def test_a_cell_in_which_only_some_runs_failed_has_a_hollow_mark():
    result = sweep({"alpha": [0.5, 1]}, repeats=3)
    result.variables["outcome"][1][1, 0] = "diverged"
    ax = axes_of(result.plot())
    assert marks(ax) == {("X", False): [1]}
    assert legend(ax) == ["some runs diverged"]


def test_a_final_metric_is_drawn_against_an_axis():
    result = aj.run(aj.LQR(), aj.QLearning(), over={"alpha": [1, 0.1, 9]}, steps=200, repeats=2)
    ax = axes_of(result.plot("final_policy_error"))
    finals = result.data.final_policy_error.sortby("alpha").values.reshape(3, -1)
    np.testing.assert_allclose(ax.lines[0].get_ydata(), finals.mean(1))
    interval = scipy.stats.t.interval(0.95, 199, finals[0].mean(), scipy.stats.sem(finals[0]))
    np.testing.assert_allclose(ax.collections[1].get_segments()[0][:, 1], interval)
    assert marks(ax) == {("X", True): [9]}
    with pytest.raises(ValueError, match="pass until="):
        result.plot("steps_to_learn")


def test_the_curves_of_a_grid_are_split_into_panels():
    result = sweep({"dt": [0.1, 0.2], "alpha": [0.3, 0.4, 0.5, 0.6]})
    panels = result.plot("policy_error").axes
    assert [ax.get_title() for ax in panels] == ["dt = 0.1 s", "dt = 0.2 s"]
    expected = result.data.policy_error.sel(dt=0.2, alpha=0.5).dropna("step")
    np.testing.assert_array_equal(panels[1].lines[2].get_ydata(), expected)


def test_learners_go_by_their_classes_names_where_those_differ():
    rules = ["QLearning(alpha=0.5)", "QLearning(alpha=1.0)", "AdvantageUpdating(alpha=0.9)"]
    cells = {"steps_to_learn": ("algorithm", [3, 2, 1]), "outcome": ("algorithm", ["learned"] * 3)}
    ax = axes_of(against_axis(xr.Dataset(cells, {"algorithm": rules}), "steps_to_learn"))
    names = [label.get_text() for label in ax.get_xticklabels()]
    assert names == [*rules[:2], "AdvantageUpdating"]


@pytest.mark.parametrize(
    ("lines", "scale"), [([1, 1e-3], "log"), ([-50, -0.2], "symlog"), ([-1, 2], "linear")]
)
def test_the_axis_fits_the_lines_and_not_their_widest_band(lines, scale):
    _, ax = plt.subplots()
    fit_y_axis(ax, np.array(lines), np.array([-1e4, 1e4]))
    low, high = ax.get_ylim()
    assert ax.get_yscale() == scale
    assert -1e3 < low < min(lines) < max(lines) < high < 1e3


@pytest.mark.parametrize("order", [1, -1])
def test_two_results_on_one_axes_both_stay_in_view(order):
    _, ax = plt.subplots()
    for steps in (20, 500)[::order]:
        aj.run(aj.LQR(), aj.AdvantageUpdating(), steps=steps).plot(ax=ax)
    points = np.concatenate([line.get_xydata() for line in ax.lines])
    assert all(ax.viewLim.contains(*point) for point in points)
