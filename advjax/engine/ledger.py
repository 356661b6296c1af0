"""Everything that is known of a job so far, as plain arrays."""

import dataclasses
from typing import Self

import numpy as np

from advjax.engine.job import Job
from advjax.engine.trace import Trace


@dataclasses.dataclass
class Ledger:
    crossing: np.ndarray
    """[cells]: the first step at which the criterion held, or −1."""
    steps: np.ndarray
    """[cells]: steps taken, as of the arrays below; −1 before the cell has any."""
    finished: np.ndarray
    """[cells]"""
    diverged: np.ndarray
    """[cells, learners]"""
    metrics: np.ndarray
    """[metrics, cells, learners]"""
    learned: list[np.ndarray]
    """[cells, learners, ...] for each leaf that the task keeps."""
    curves: list[np.ndarray]
    """[2, cells, metrics] for each mark reached: the mean and standard deviation over learners."""
    unfinished: list[np.ndarray]
    """[cells under way, learners, ...] for each leaf of the whole state, while a job is paused."""

    @classmethod
    def blank(cls, job: Job, trace: Trace) -> Self:
        shape = job.cells, job.learners
        leaves = [trace.state[index] for index in trace.learned]
        return cls(
            crossing=np.full(job.cells, -1),
            steps=np.full(job.cells, -1),
            finished=np.zeros(job.cells, bool),
            diverged=np.zeros(shape, bool),
            metrics=np.zeros((len(trace.metrics), *shape)),
            learned=[np.zeros((*shape, *leaf.shape), leaf.dtype) for leaf in leaves],
            curves=[],
            unfinished=[],
        )

    @property
    def under_way(self) -> np.ndarray:
        return np.flatnonzero(~self.finished & (self.steps >= 0))

    def curve(self, mark: int) -> np.ndarray:
        """Rows are added as they are reached, so a generous budget costs no memory."""
        metrics, cells, _ = self.metrics.shape
        while len(self.curves) <= mark:
            self.curves.append(np.full((2, cells, metrics), np.nan))
        return self.curves[mark]
