"""Intervals and quantiles that failed runs cannot hide from."""

from typing import Any

import numpy as np


def half_width(std: Any, count: int) -> Any:
    """Half of the 95% Student-t interval for the mean of `count` samples; NaN for one sample."""
    from scipy.special import stdtrit

    return stdtrit(count - 1, 0.975) * std / np.sqrt(count)


def steps_quantile(steps: Any, level: float, axis: int = -1) -> Any:
    """A quantile of steps to learn, in which a run that never learned (NaN) counts as endless."""
    steps = np.where(np.isnan(steps), np.inf, steps)
    lower, higher = (np.quantile(steps, level, axis, method=m) for m in ("lower", "higher"))
    return (lower + higher) / 2
