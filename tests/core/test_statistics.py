import numpy as np
import pytest
import scipy.stats

from advjax.core.statistics import half_width, steps_quantile


def test_half_width_is_students():
    low, high = scipy.stats.t.interval(0.95, 7, scale=2 / np.sqrt(8))
    assert half_width(2, 8) == pytest.approx((high - low) / 2)


def test_runs_that_never_learned_push_quantiles_up():
    assert steps_quantile(np.array([1, 2, 3, np.nan, np.nan]), 0.5) == 3
    assert steps_quantile(np.array([1, np.nan, np.nan]), 0.5) == np.inf
    assert steps_quantile(np.array([1.0, 2.0]), 0.5) == 1.5
