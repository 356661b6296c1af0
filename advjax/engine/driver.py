"""The host's loop: advances a job's cells in rounds, records them, and retires those that stop."""

import time
from collections.abc import Iterator

import numpy as np

from advjax.core.checks import unknown
from advjax.engine.job import Job
from advjax.engine.ledger import Ledger
from advjax.engine.population import Population
from advjax.engine.schedule import SHORTEST_BLOCK, block_for_tables, next_boundary
from advjax.engine.stages import stages_of
from advjax.engine.tiles import choose_tiling
from advjax.engine.trace import trace_of
from advjax.engine.workers import compile_for, worker_devices

ROUND_SECONDS = 0.1
"""The aim for a round's length. Ctrl-C and the progress bar wait for the end of one."""

_BYTES_IN_A_ROUND = 2**26

PIECE_BYTES = 2**29
"""The most learner state that is stepped together. A larger sweep runs in pieces."""


class Driver:
    """Runs one job. Use it inside `numerics()`."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.trace = trace_of(job.task)
        if job.until and job.until.metric not in self.trace.metrics:
            raise unknown("metric", job.until.metric, self.trace.metrics)
        self._watched = self.trace.metrics.index(job.until.metric) if job.until else None
        self._is_costly = bool(job.until and job.task.is_costly(job.until.metric))
        self.stages = stages_of(self.trace, None if self._is_costly else self._watched)

        self._devices = worker_devices()
        state_bytes = self.stages.state_bytes
        self._piece = max(1, PIECE_BYTES // (job.learners * (state_bytes + 100)))
        platform, workers = self._devices[0].platform, len(self._devices)
        cells = min(job.cells, self._piece)
        self.tiling = choose_tiling(
            platform,
            workers,
            cells,
            job.learners,
            state_bytes,
            self.stages.is_light,
            self.stages.goes_alone,
        )
        # With no criterion, no cell stops early, and a boundary is only a check for divergence.
        is_sparse = self.stages.is_light and not job.until
        self._block = block_for_tables(state_bytes) if is_sparse else SHORTEST_BLOCK
        self._population: Population | None = None
        self._step = 0

    def compile(self) -> None:
        for device in set(self._devices):
            compile_for(self.stages, self.tiling, device)

    def rounds(self, ledger: Ledger, cells: np.ndarray) -> Iterator[float]:
        """Finish `cells`, carrying on from `ledger`. Yields how many are done, with fractions.

        Call `pause` between rounds to bring the ledger up to date.
        """
        if len(resumed := ledger.under_way):
            self._step = int(ledger.steps[resumed[0]])
            self._seat(resumed).write(ledger.unfinished, ledger.diverged[resumed])
            yield from self._finish_piece(ledger)
        waiting = cells[~ledger.finished[cells]]
        for first in range(0, len(waiting), self._piece):
            self._step = 0
            self._seat(waiting[first : first + self._piece])
            self._round(ledger, 0, is_boundary=self.job.steps == 0)
            yield from self._finish_piece(ledger)

    def pause(self, ledger: Ledger) -> None:
        """Copy the cells under way into `ledger`. They can still carry on."""
        ledger.unfinished = []
        if population := self._population:
            positions = np.flatnonzero(~ledger.finished[population.cells])
            population.advance(self._step, 0, check=False, measure=True)
            self._enter(ledger, population, positions)
            ledger.unfinished = population.read(lambda slab: slab.state, positions)

    def _seat(self, cells: np.ndarray) -> Population:
        self._population = None  # Free the old slabs first.
        self._population = Population(self.job, self.stages, self.tiling, self._devices, cells)
        return self._population

    def _finish_piece(self, ledger: Ledger) -> Iterator[float]:
        job, wasted = self.job, 0.0
        most_steps = 32 if self.stages.is_light else 1
        while (population := self._population) is not None:
            running = np.flatnonzero(~ledger.finished[population.cells])
            yield ledger.finished.sum() + len(running) * self._step / max(1, job.steps)
            if not len(running):
                self._population = None
            # Close the gaps once stepping stopped cells has cost as much as moving the rest would.
            elif wasted > self._seconds_to_move(len(running)):
                *state, diverged = population.read(lambda s: [*s.state, s.diverged], running)
                cells, wasted = population.cells[running], 0.0
                del population
                self._seat(cells).write(state, diverged)
            else:
                boundary = min(next_boundary(self._step, self._block), job.steps)
                later_marks = job.marks[np.searchsorted(job.marks, self._step, "right") :]
                room = min(most_steps, population.longest_advance)
                end = min(boundary, self._step + room, *later_marks[:1].tolist())
                steps, began = end - self._step, time.perf_counter()
                self._round(ledger, steps, is_boundary=end == boundary)
                seconds = time.perf_counter() - began
                if end not in later_marks[:1]:  # A measurement is no part of a step's cost.
                    most_steps = max(1, int(steps * self._round_seconds(population) / seconds))
                wasted += seconds * (1 - len(running) / len(population.cells))

    def _round_seconds(self, population: Population) -> float:
        """Each round copies the learners' state once, which must stay a small part of it."""
        state_bytes = len(population.cells) * self.job.learners * self.stages.state_bytes
        return ROUND_SECONDS * max(1, state_bytes / _BYTES_IN_A_ROUND)

    def _seconds_to_move(self, cells: int) -> float:
        return 2e-3 + 1e-9 * cells * self.job.learners * (self.stages.state_bytes + 20)

    @np.errstate(all="ignore")  # A diverged learner's numbers may be anything.
    def _round(self, ledger: Ledger, steps: int, is_boundary: bool) -> None:
        job, population, first = self.job, self._population, self._step
        assert population is not None
        cells, self._step = population.cells, first + steps
        mark = int(np.searchsorted(job.marks, self._step))
        is_mark, is_last = self._step in job.marks[mark : mark + 1], self._step == job.steps
        checks = is_boundary or (is_mark and self._block > SHORTEST_BLOCK)
        totals = population.advance(first, steps, checks, is_mark or is_last)
        running = ~ledger.finished[cells]
        if job.until and totals.size and job.until.holds_anywhere(totals, job.learners):
            holds = job.until.holds(totals / job.learners)
            self._note_crossings(ledger, cells, running, holds, first)
        if not (is_mark or is_boundary):
            return

        summary = population.summary()
        healthy = summary.diverged == 0
        if is_mark:
            shown = running & healthy
            ledger.curve(mark)[:, cells[shown]] = summary.mean[shown], summary.std[shown]
        if job.until and (is_last or (is_mark and self._is_costly)):
            holds = job.until.holds(summary.mean[:, self._watched, None])
            self._note_crossings(ledger, cells, running, holds, self._step)
        if not (is_last or (is_boundary and job.until)):
            return

        # With a criterion, a cell in which a learner has diverged can never meet it.
        ledger.crossing[cells[running & ~healthy]] = -1
        stopping = np.flatnonzero(running & (is_last | ~healthy | (ledger.crossing[cells] >= 0)))
        if len(stopping):
            if not (is_mark or is_last):
                population.advance(self._step, 0, check=False, measure=True)
            self._enter(ledger, population, stopping)
            ledger.finished[cells[stopping]] = True

    @staticmethod
    def _note_crossings(
        ledger: Ledger, cells: np.ndarray, running: np.ndarray, holds: np.ndarray, first: int
    ) -> None:
        if holds.any():
            new = running & (ledger.crossing[cells] < 0) & holds.any(1)
            ledger.crossing[cells[new]] = first + holds[new].argmax(1)

    def _enter(self, ledger: Ledger, population: Population, positions: np.ndarray) -> None:
        cells = population.cells[positions]
        copies = population.read(
            lambda slab: [
                slab.diverged,
                slab.metrics,
                *(slab.state[i] for i in self.trace.learned),
            ],
            positions,
        )
        arrays = [ledger.diverged, np.moveaxis(ledger.metrics, 0, -1), *ledger.learned]
        for array, copy in zip(arrays, copies, strict=True):
            array[cells] = copy
        ledger.steps[cells] = self._step
