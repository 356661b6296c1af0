"""What the engine is asked to do."""

from typing import NamedTuple

import numpy as np

from advjax.core.protocols import Task


class Criterion(NamedTuple):
    """Holds when a metric's mean over learners is strictly below, or above, a threshold."""

    metric: str
    threshold: float
    is_below: bool

    def holds(self, mean: np.ndarray) -> np.ndarray:
        return mean < self.threshold if self.is_below else mean > self.threshold

    def holds_anywhere(self, totals: np.ndarray, learners: int) -> bool:
        """Whether it holds for any of these sums over learners. This makes no array."""
        extreme = (np.fmin if self.is_below else np.fmax).reduce(totals, None)
        return bool(self.holds(extreme / learners))

    def __str__(self) -> str:
        return f"mean {self.metric} {'<' if self.is_below else '>'} {self.threshold!r}"


class Job(NamedTuple):
    """Cells that share one compiled task and differ in its numbers."""

    task: Task
    """The first cell's task."""
    swept: dict[int, np.ndarray]
    """Every cell's value for each scalar leaf in which cells differ, by the leaf's position."""
    repeat: np.ndarray
    """Each cell's repeat. Cells with the same repeat share their random draws."""
    learners: int
    steps: int
    seed: int
    until: Criterion | None
    marks: np.ndarray
    """The steps at which curves are recorded, in order."""

    @property
    def cells(self) -> int:
        return len(self.repeat)
