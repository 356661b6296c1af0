import matplotlib.pyplot as plt
import numpy as np
import pytest
from support import LEARNED

import advjax as aj


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def axes_of(figure):
    figure.canvas.draw()
    return figure.axes[0]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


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
    assert {"some runs diverged", "some runs unfinished", "alpha = 9"} <= set(legend(ax))
    curves = axes_of(result.plot("policy_error", where={"dt": 0.1}))
    assert legend(curves) == ["alpha = 1", "alpha = 9 (3 of 3 diverged)"]


def test_a_large_grid_is_a_map():
    result = sweep({"dt": np.geomspace(0.01, 1, 8), "alpha": np.linspace(0.2, 3, 9)})
    ax = axes_of(result.plot(x="alpha"))
    np.testing.assert_array_equal(ax.images[0].get_array().filled(np.nan), result.steps_to_learn)
    assert "diverged" in legend(ax)
    with pytest.raises(ValueError, match="72 curves"):
        result.plot("policy_error")
    with pytest.raises(ValueError, match="Did you mean 'policy_error'"):
        result.plot("policy error")


def test_continuous_time_has_a_place_on_the_axis():
    result = aj.run(aj.LQR(), aj.AdvantageUpdating(), over={"dt": [1, 1e-4, 0]}, until=LEARNED)
    assert axes_of(result.plot()).get_xscale() == "symlog"


def test_a_sweep_in_which_nothing_learned_still_draws():
    result = sweep({"alpha": [50, 90]})
    assert "some runs diverged" in legend(axes_of(result.plot()))
    assert "alpha = 50 (diverged)" in legend(axes_of(result.plot("policy_error")))
