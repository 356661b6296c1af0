"""Runs the cells of the paper's tables, and keeps each on disk as soon as it is finished."""

import dataclasses
import json
import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from advjax.core.archive import FORMAT, replacing
from advjax.core.statistics import steps_quantile
from advjax.envs.lqr import LQR
from advjax.experiments.run import run
from advjax.experiments.tune import tune
from advjax.learners.advantage_updating import AdvantageUpdating
from advjax.learners.q_learning import QLearning
from advjax.paper.published import CRITERION, GAMMA, Row, Table

LEARNERS = {"q": QLearning, "advantage": AdvantageUpdating}

_CHEAP_STEPS = 100_000  # A cell that needs no more is repeated; the rest run once.
_RETUNED_STEPS = 20_000
_RANGES: dict[str, dict[str, tuple[float, float]]] = {
    "q": {"alpha": (0.01, 3)},
    "advantage": dict.fromkeys(("alpha", "beta", "omega"), (0.03, 1.5)),
}


class Cell(NamedTuple):
    table: Table
    row: Row
    algorithm: str

    @property
    def printed(self) -> int | None:
        return self.row.paper_q if self.algorithm == "q" else self.row.paper_advantage

    @property
    def printed_rates(self) -> dict[str, float]:
        if self.algorithm == "q":
            return {"alpha": self.row.alpha_q}
        return {"alpha": self.row.alpha, "beta": self.row.beta, "omega": self.row.omega}

    @property
    def expected_steps(self) -> float:
        """Sets budgets and the progress bar; never reported."""
        return self.printed or 11 / self.row.setting

    @property
    def is_cheap(self) -> bool:
        return self.expected_steps <= _CHEAP_STEPS


class Measurement(NamedTuple):
    rates: dict[str, float]
    steps: list[int | None]
    """Each run's steps to learn; None if it never learned."""
    diverged: int
    """How many of the runs had a learner diverge."""

    def quantile(self, level: float) -> float:
        return float(steps_quantile(np.array(self.steps, float), level))

    @property
    def unfinished(self) -> int:
        return self.steps.count(None)


@dataclasses.dataclass(frozen=True)
class Study:
    """The paper's experiment under some settings, and its finished cells in `folder`."""

    folder: Path
    learners: int
    repeats: int
    seed: int
    retune: bool

    def stored(self, cell: Cell) -> Measurement | None:
        path = self._path(cell)
        return Measurement(**json.loads(path.read_text())["cell"]) if path.exists() else None

    def forget(self, cell: Cell) -> None:
        self._path(cell).unlink(missing_ok=True)
        shutil.rmtree(self._checkpoint(cell), ignore_errors=True)

    def work(self, cells: Sequence[Cell]) -> float:
        """About how many steps `cells` take, over all their runs."""
        return sum(cell.expected_steps * self._runs(cell) for cell in cells)

    def measure(
        self, cells: Sequence[Cell], progress: Callable[[float], object]
    ) -> Iterator[Table]:
        """Run `cells`, cheapest first. Yields a table each time that more of it is stored."""
        batches: dict[Any, list[Cell]] = {}
        for cell in cells:
            shared = (cell.table.name, cell.algorithm)
            batches.setdefault(shared if cell.is_cheap else cell, []).append(cell)
        done = 0.0
        for batch in sorted(batches.values(), key=lambda b: (not b[0].is_cheap, self.work(b))):
            self._run(batch, lambda steps, done=done: progress(done + steps))  # type: ignore[misc]
            done += self.work(batch)
            yield batch[0].table

    def _run(self, batch: list[Cell], progress: Callable[[float], object]) -> None:
        first, work = batch[0], self.work(batch)
        budget = math.ceil(
            max(cell.expected_steps for cell in batch) * (20 if first.is_cheap else 3)
        )
        rates = list(map(self._rates, batch))
        over = {name: [each[name] for each in rates] for name in rates[0]}
        result = run(
            LQR(gamma=GAMMA),
            LEARNERS[first.algorithm](),
            over={first.table.axis: [cell.row.setting for cell in batch], **over},
            paired=True,
            repeats=self._runs(first),
            learners=self.learners,
            steps=budget,
            seed=self.seed,
            until=CRITERION,
            record=1,
            checkpoint=None if first.is_cheap else self._checkpoint(first),
            progress=lambda part: progress(min(work, part * (work if first.is_cheap else budget))),
        )
        steps, outcomes = (result.variables[name][1] for name in ("steps_to_learn", "outcome"))
        for cell, used, counts, outcome in zip(batch, rates, steps, outcomes, strict=True):
            whole = [None if np.isnan(count) else int(count) for count in counts]
            measurement = Measurement(used, whole, int(np.sum(outcome == "diverged")))
            self._path(cell).parent.mkdir(exist_ok=True)
            with replacing(self._path(cell)) as file:
                file.write(json.dumps({"format": FORMAT, "cell": measurement._asdict()}).encode())
            shutil.rmtree(self._checkpoint(cell), ignore_errors=True)

    def _rates(self, cell: Cell) -> dict[str, float]:
        if not self._is_retuned(cell):
            return cell.printed_rates
        # Another seed than the table's, so that its counts are not flattered by the search.
        return tune(
            LQR(gamma=GAMMA, **{cell.table.axis: cell.row.setting}),
            LEARNERS[cell.algorithm](),
            over=_RANGES[cell.algorithm],
            until=CRITERION,
            learners=self.learners,
            repeats=self.repeats,
            seed=self.seed + 1,
            progress=False,
        ).best

    def _is_retuned(self, cell: Cell) -> bool:
        return self.retune and (cell.row.paper_q or math.inf) <= _RETUNED_STEPS

    def _runs(self, cell: Cell) -> int:
        return self.repeats if cell.is_cheap else 1

    def _path(self, cell: Cell) -> Path:
        name = (
            f"{cell.table.axis}={cell.row.setting:g},{cell.algorithm},learners={self.learners},"
            f"runs={self._runs(cell)},seed={self.seed}{',retuned' * self._is_retuned(cell)}"
        )
        return self.folder / "cells" / f"{name}.json"

    def _checkpoint(self, cell: Cell) -> Path:
        return self._path(cell).with_suffix(".checkpoint")


def cells_of(table: Table, rows: Sequence[Row], full: bool) -> list[Cell]:
    cells = [Cell(table, row, algorithm) for row in rows for algorithm in LEARNERS]
    return [cell for cell in cells if full or cell.printed]
