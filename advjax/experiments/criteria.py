"""When a population counts as having learned."""

from advjax.core.checks import require
from advjax.engine.job import Criterion


def below(metric: str, threshold: float) -> Criterion:
    """Holds at the first step at which the mean of `metric` over learners is below `threshold`."""
    return _criterion(metric, threshold, is_below=True)


def above(metric: str, threshold: float) -> Criterion:
    """Holds at the first step at which the mean of `metric` over learners is above `threshold`."""
    return _criterion(metric, threshold, is_below=False)


def _criterion(metric: str, threshold: float, is_below: bool) -> Criterion:
    if not isinstance(metric, str):
        raise TypeError(f"metric must be a name, such as 'policy_error'; got {metric!r}")
    require("threshold", threshold, lambda x: x.ndim == 0, "one finite number")
    return Criterion(metric, float(threshold), is_below)


def read_criterion(text: str) -> Criterion:
    """The criterion that a result's settings hold as text."""
    metric, sign, threshold = text.removeprefix("mean ").rsplit(" ", 2)
    return Criterion(metric, float(threshold), sign == "<")
