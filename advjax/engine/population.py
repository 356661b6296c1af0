"""Some of a job's cells, laid out in slabs on the workers' devices."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from advjax.engine.job import Job
from advjax.engine.slab import Order, Seats, Slab
from advjax.engine.stages import Stages
from advjax.engine.tiles import Tiling
from advjax.engine.workers import compile_for, in_parallel


class Summary(NamedTuple):
    diverged: np.ndarray  # [cells]: how many learners
    mean: np.ndarray  # [cells, metrics]
    std: np.ndarray  # [cells, metrics]


class Population:
    """Steps `cells` together. Arrays going in and out are [cells, learners, ...] in NumPy."""

    def __init__(
        self, job: Job, stages: Stages, tiling: Tiling, devices: Sequence[Any], cells: np.ndarray
    ) -> None:
        self.job, self.tiling, self.cells, self.watches = job, tiling, cells, stages.watches
        tiles = math.ceil(len(cells) * tiling.parts / tiling.groups)
        slabs = min(tiles, len(devices) * math.ceil(tiles / tiling.tiles / len(devices)))
        self._workers = min(len(devices), slabs)
        edges = np.arange(slabs + 1) * tiles // slabs
        self._tiles = np.diff(edges).tolist()
        self._edges = (edges * tiling.groups).tolist()  # each slab's first group
        self._spans = [  # the positions of each slab's cells
            slice(first // tiling.parts, math.ceil(end / tiling.parts))
            for first, end in itertools.pairwise(self._edges)
        ]
        self._devices = list(itertools.islice(itertools.cycle(devices), slabs))

        leaves = list(zip(jax.tree.leaves(job.task), stages.trace.per_cell, strict=True))
        shared = [leaf for leaf, per_cell in leaves if not per_cell]
        self._shared = {device: jax.device_put(shared, device) for device in set(self._devices)}
        self._code = {device: compile_for(stages, tiling, device) for device in self._shared}
        self._fixed: list[Any] = [None] * slabs
        self._slabs: list[Any] = [None] * slabs

        def start(slab: int) -> None:
            position, part = self._occupants(slab)
            cell = cells[position]
            settings = [
                job.swept[index][cell] if index in job.swept else np.full(cell.shape, leaf)
                for index, (leaf, per_cell) in enumerate(leaves)
                if per_cell
            ]
            first_learner = (part * tiling.lanes).astype(np.uint64)
            seats = Seats(settings, job.repeat[cell].astype(np.uint64), first_learner)
            counts = np.array([self._tiles[slab], job.learners, job.seed], np.uint64)
            device = self._devices[slab]
            started = self._code[device].start(self._shared[device], seats, counts)
            self._fixed[slab], self._slabs[slab] = jax.block_until_ready(started)

        self._each_slab(start)

    @property
    def longest_advance(self) -> int:
        return self.tiling.trace_size // max(cells.stop - cells.start for cells in self._spans)

    def advance(self, first_step: int, steps: int, check: bool, measure: bool) -> np.ndarray:
        """Take `steps` steps. Returns the watched metric's sum before each: [cells, steps]."""
        parts, groups = self.tiling.parts, self.tiling.groups
        totals = np.empty((self._spans[-1].stop, steps if self.watches else 0))
        self._summary = np.empty((self._edges[-1], self._slabs[0].summary.shape[-1]))
        carried_over: dict[int, np.ndarray] = {}

        def advance(slab: int) -> None:
            device, tiles, part = self._devices[slab], self._tiles[slab], self._edges[slab] % parts
            order = np.array(Order(tiles, part, first_step, steps, check, measure), np.uint64)
            arguments = self._shared[device], self._fixed[slab], self._slabs[slab], order
            self._slabs[slab] = result = self._code[device].advance(*arguments)
            own = slice(*self._edges[slab : slab + 2])
            self._summary[own] = _by_group(np.asarray(result.summary)[:tiles])
            if totals.size:
                rows = totals[self._spans[slab]].reshape(-1, groups, steps)
                trace = np.asarray(result.trace)[: rows.size].reshape(-1, steps, groups)
                if part:  # The first cell began in another slab.
                    carried_over[slab], trace, rows = trace[0, :, 0], trace[1:], rows[1:]
                rows[:] = trace.swapaxes(1, 2)

        self._each_slab(advance)
        for slab in sorted(carried_over):
            totals[self._spans[slab].start] += carried_over[slab]
        return totals[: len(self.cells)]

    def summary(self) -> Summary:
        """As of the last advance that checked, and the last that measured."""
        learners, parts, lanes = self.job.learners, self.tiling.parts, self.tiling.lanes
        metrics = self._summary.shape[1] // 2
        diverged, total, squares = np.split(self._sum_parts(self._summary), [1, 1 + metrics], 1)
        mean = total / learners
        sizes = np.minimum(lanes, learners - lanes * np.arange(parts))[:, None]
        part_means = self._by_cell(self._summary)[..., 1 : 1 + metrics] / sizes
        squares = squares + np.einsum("cpm,pq->cm", (part_means - mean[:, None]) ** 2, sizes)
        return Summary(diverged[:, 0], mean, np.sqrt(squares / (learners - 1)))

    def read(self, pick: Callable[[Slab], list[Any]], positions: np.ndarray) -> list[np.ndarray]:
        """Copies of the picked arrays, for the cells at the ascending `positions`."""
        parts, lanes = self.tiling.parts, self.tiling.lanes
        groups = (positions[:, None] * parts + np.arange(parts)).ravel()
        cuts = np.searchsorted(groups, self._edges)
        copies = [np.empty((len(groups), *x.shape[2:]), x.dtype) for x in pick(self._slabs[0])]

        def read(slab: int) -> None:
            wanted = slice(*cuts[slab : slab + 2])
            rows = groups[wanted] - self._edges[slab]
            if len(rows):
                for copy, array in zip(copies, pick(self._slabs[slab]), strict=True):
                    _by_group(np.asarray(array)).take(rows, 0, copy[wanted], "clip")

        self._each_slab(read)
        shapes = [(len(positions), parts * lanes, *copy.shape[2:]) for copy in copies]
        return [x.reshape(s)[:, : self.job.learners] for x, s in zip(copies, shapes, strict=True)]

    def write(self, state: list[np.ndarray], diverged: np.ndarray) -> None:
        """Carry on from these learners, in place of new ones."""
        parts, lanes = self.tiling.parts, self.tiling.lanes
        padding = ((0, 0), (0, parts * lanes - self.job.learners))

        def by_group(array: np.ndarray) -> np.ndarray:
            padded = np.pad(array, [*padding, *[(0, 0)] * (array.ndim - 2)])
            return padded.reshape(len(array) * parts, lanes, *array.shape[2:])

        arrays = list(map(by_group, [diverged, *state]))

        def write(slab: int) -> None:
            position, part = self._occupants(slab)
            rows = [array[position * parts + part] for array in arrays]
            flags, *leaves = jax.device_put(rows, self._devices[slab], may_alias=False)
            self._slabs[slab] = self._slabs[slab]._replace(state=leaves, diverged=flags)

        self._each_slab(write)

    def _occupants(self, slab: int) -> tuple[np.ndarray, np.ndarray]:
        """Each group's cell position and part, [tiles, groups]. Spare groups repeat the last."""
        groups = self._edges[slab] + np.arange(self.tiling.tiles * self.tiling.groups)
        groups = np.minimum(groups, len(self.cells) * self.tiling.parts - 1)
        return np.divmod(groups.reshape(self.tiling.shape[:2]), self.tiling.parts)

    def _by_cell(self, by_group: np.ndarray) -> np.ndarray:
        cells, parts = len(self.cells), self.tiling.parts
        return by_group[: cells * parts].reshape(cells, parts, by_group.shape[1])

    def _sum_parts(self, by_group: np.ndarray) -> np.ndarray:
        return np.einsum("cpk->ck", self._by_cell(by_group))  # several times faster than sum

    def _each_slab(self, work: Callable[[int], None]) -> None:
        def share(worker: int) -> None:
            for slab in range(worker, len(self._slabs), self._workers):
                work(slab)

        in_parallel(share, self._workers)


def _by_group(array: np.ndarray) -> np.ndarray:
    return array.reshape(array.shape[0] * array.shape[1], *array.shape[2:])
