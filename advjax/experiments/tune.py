"""Searching for the rates that learn fastest."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from advjax.core.checks import require_non_negative, whole_number
from advjax.core.protocols import Environment, Learner
from advjax.core.statistics import steps_quantile
from advjax.engine.job import Criterion
from advjax.experiments.result import Result
from advjax.experiments.run import run
from advjax.experiments.summary import describe_steps
from advjax.experiments.sweep import are_several

MOST_RATES = 5
_POINTS = {1: 13, 2: 7, 3: 5}  # along each side of a grid, by the number of rates; else 3
_MOST_GRIDS = 24
_FINALISTS = 5

Point = tuple[int, ...]  # a position in each rate's list of candidates


@dataclasses.dataclass(frozen=True, repr=False)
class Tuning:
    best: dict[str, float]
    at_edge: list[str]
    """The rates whose best value is at an end of their range, so a better one may lie beyond."""
    result: Result
    """The best rates on seeds that the search never saw."""

    @property
    def steps_to_learn(self) -> float:
        """The median over those fresh runs; NaN if half of them never learned."""
        median = float(steps_quantile(self._steps, 0.5))
        return median if math.isfinite(median) else math.nan

    @property
    def _steps(self) -> np.ndarray:
        return self.result.variables["steps_to_learn"][1].ravel()

    def __repr__(self) -> str:
        rates = ", ".join(f"{name} = {value:g}" for name, value in self.best.items())
        steps = self._steps
        lines = [
            f"Best: {rates}. Median steps to learn (5% to 95%): {describe_steps(steps)}, "
            f"on {len(steps)} fresh runs, of which {np.isnan(steps).sum()} never learned.",
            *(f"The best {name} is on the edge of its range; widen it." for name in self.at_edge),
        ]
        return "\n".join(lines)


def tune(
    env: Environment,
    learner: Learner,
    *,
    over: Mapping[str, tuple[float, float]],
    until: Criterion,
    steps: int = 1_000_000,
    repeats: int = 101,
    seed: int = 0,
    progress: bool = True,
    **options: Any,
) -> Tuning:
    """Find the rates, to two significant digits, that meet `until` in the fewest steps.

    A grid, even in the logarithm, closes in on the best point, and gets more repeats as it
    shrinks. A point's score is its median steps, divided by the share of its runs that did not
    diverge. No run goes on for much longer than the best so far needed.

    Args:
        over: the lowest and highest value of each rate, by name. A lowest value of 0 stands for
            a thousandth of the highest.
        steps: the most steps that any run takes.
        repeats: the runs given to each finalist, and then to the winner on fresh seeds.
        options: passed to `run`: `learners`, `dtype`, `exploration` and so on.
    """
    if not isinstance(over, Mapping) or not 1 <= len(over) <= MOST_RATES:
        raise ValueError(f"over must give ranges for 1 to {MOST_RATES} rates; got {over!r}")
    if are_several(env) or are_several(learner):
        raise TypeError("tune takes one problem and one learner; call it once for each")
    if until is None:
        raise TypeError('tune needs until, such as aj.below("policy_error", 1e-3)')
    for name in options.keys() & {"checkpoint", "paired", "record", "seconds"}:
        raise TypeError(f"tune does not take {name}")
    steps, repeats = whole_number("steps", steps, 1), whole_number("repeats", repeats, 1)
    seed = whole_number("seed", seed, most=2**64 - 2)
    candidates = {name: _two_digit_values(name, bounds) for name, bounds in over.items()}
    shared = {"until": until, "paired": True, "progress": progress, **options}
    attempt = functools.partial(run, env, learner, **shared)

    def rates(points: list[Point]) -> dict[str, np.ndarray]:
        columns = zip(candidates.items(), np.transpose(points), strict=True)
        return {name: values[column] for (name, values), column in columns}

    def score(points: list[Point], runs: int, budget: int) -> np.ndarray:
        trial = attempt(over=rates(points), repeats=runs, steps=budget, seed=seed, record=1)
        stable = (trial.variables["outcome"][1] != "diverged").mean(-1)
        return steps_quantile(trial.variables["steps_to_learn"][1], 0.5) / np.maximum(stable, 0.5)

    winner = _search(list(candidates.values()), score, repeats, steps)
    if winner is None:
        raise ValueError(
            f"No rates tried in {dict(over)} gave {until} within {steps:,} steps. "
            "Allow more steps, or move the ranges."
        )
    best = rates([winner])
    at_edge = [name for name, (value,) in best.items() if value in candidates[name][[0, -1]]]
    fresh = attempt(over=best, repeats=repeats, steps=steps, seed=seed + 1)
    return Tuning({name: float(value) for name, (value,) in best.items()}, at_edge, fresh)


def _search(
    candidates: list[np.ndarray],
    score: Callable[[list[Point], int, int], np.ndarray],
    repeats: int,
    steps: int,
) -> Point | None:
    sizes = list(map(len, candidates))
    reach = _POINTS.get(len(sizes), 3) // 2
    last = np.array(sizes) - 1
    centre, spacing = last / 2, last / (2 * reach)
    runs, budget = min(3, repeats), min(512, steps)
    leaders: list[Point] = []
    for _ in range(_MOST_GRIDS):
        offsets = np.array(list(itertools.product(range(-reach, reach + 1), repeat=len(sizes))))
        grid = np.clip(np.round(centre + offsets * spacing), 0, last).astype(int)
        firsts = [
            np.searchsorted(v, v[at]).tolist() for v, at in zip(candidates, grid.T, strict=True)
        ]
        points = sorted({*zip(*firsts, strict=True), *leaders})
        scores = score(points, runs, budget)
        while not np.isfinite(scores).any() and budget < steps:
            budget = min(4 * budget, steps)
            scores = score(points, runs, budget)
        if not np.isfinite(scores).any():
            return leaders[0] if leaders else None
        leaders = [points[index] for index in np.argsort(scores, kind="stable")[:_FINALISTS]]
        budget = min(int(1.3 * scores.min()) + 32, steps)
        moved = np.abs(leaders[0] - centre) / (reach * np.maximum(spacing, 1))
        centre = np.array(leaders[0], float)
        if moved.max() < 0.95:  # Otherwise the best is on the grid's rim, so look past it first.
            if (spacing <= 1).all():
                break
            spacing = np.maximum(1, spacing / max(2, reach * 2 / 3))
            runs = min(max(runs, repeats // (2 * len(sizes) + 1)), 3 * runs)
    return leaders[int(np.argmin(score(leaders, repeats, budget)))]


def _two_digit_values(name: str, bounds: Any) -> np.ndarray:
    """Every number of two significant digits in a range, repeated to be even in the logarithm."""
    if np.shape(bounds) != (2,):
        raise ValueError(f"over[{name!r}] must be a range, such as (0.01, 2); got {bounds!r}")
    require_non_negative(f"The range of {name}", bounds)
    low, high = map(float, bounds)
    if low >= high:
        raise ValueError(f"The range of {name} must run from low to high; got {bounds!r}")
    low = low or high / 1000
    spaced = np.geomspace(low, high, 2 + math.ceil(250 * math.log10(high / low)))
    rounded = np.array([float(f"{value:.1e}") for value in spaced])
    values = rounded[(rounded >= low) & (rounded <= high)]
    if not len(values):
        raise ValueError(
            f"The range of {name}, {bounds!r}, has no number of two significant digits"
        )
    return values
