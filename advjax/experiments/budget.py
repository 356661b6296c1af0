"""How long each cell runs, and the steps at which it is recorded."""

from typing import Any, NamedTuple, Self

import numpy as np

from advjax.core.checks import require_non_negative, whole_number
from advjax.engine.schedule import default_marks
from advjax.experiments import paths
from advjax.experiments.sweep import Variant

DEFAULT_STEPS = 10_000


class Budget(NamedTuple):
    """One of the two is None."""

    steps: int | None
    seconds: float | None

    @classmethod
    def read(cls, steps: Any, seconds: Any) -> Self:
        if seconds is None:
            return cls(whole_number("steps", DEFAULT_STEPS if steps is None else steps), None)
        if steps is not None:
            raise ValueError(f"Give steps or seconds, not both; got {steps!r} and {seconds!r}")
        require_non_negative("seconds", seconds)
        return cls(None, float(seconds))

    def steps_of(self, variant: Variant) -> np.ndarray:
        if self.seconds is None:
            return np.full(len(variant.cells), self.steps)
        cells = paths.changed(variant.experiment, variant.swept, validate=False)
        each = np.broadcast_to(cells.experience.seconds_per_step(cells.env), variant.cells.shape)
        if (self.seconds >= each * 2**53).any():
            raise ValueError(
                f"seconds={self.seconds:g} never pass when a step lasts {each.min():g}; give steps="
            )
        return np.round(self.seconds / each).astype(np.int64)

    def split(self, variant: Variant) -> list[Variant]:
        """The engine steps a job's cells together, so each length of run is a job."""
        steps = self.steps_of(variant)
        if (steps == steps[0]).all():
            return [variant]
        return [variant.only(steps == length) for length in np.unique(steps)]


def recorded_steps(record: Any, steps: int, longest: int, population: int) -> np.ndarray:
    """The marks of a cell that runs for `steps`, in a sweep whose longest run is `longest`."""
    if record is None:
        return default_marks(steps, population)
    if not np.iterable(record):
        intervals = max(1, min(whole_number("record", record, least=1, most=10**7), steps))
        return np.unique([steps * index // intervals for index in range(intervals + 1)])
    marks = np.array([whole_number("A step in record", step, most=longest) for step in record], int)
    return np.unique(marks[marks <= steps])
