"""Lays the engine's ledgers out as labelled variables."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from advjax.engine.driver import Driver
from advjax.engine.ledger import Ledger
from advjax.experiments.sweep import Sweep, Variant

Variables = dict[str, tuple[tuple[str, ...], np.ndarray]]
"""Arrays with the names of their dimensions, as xarray takes them."""

_OWN_NAMES = ("step", "learner", "status", "outcome", "diverged", "steps_run", "steps_to_learn")


class Part(NamedTuple):
    variant: Variant
    driver: Driver
    ledger: Ledger


def refuse_clashes(sweep: Sweep, metrics: Sequence[str]) -> None:
    """Axes, metrics and the result's own variables share one set of names."""
    forms = ("{}", "final_{}", "{}_std", "{}_low", "{}_high")
    names = [*_OWN_NAMES, *sweep.coordinates(), *(f.format(m) for m in metrics for f in forms)]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(
                f"{name!r} would name two things in the result. "
                f"Rename the metric, or give the axis its dotted name, such as 'env.{name}'."
            )


def tabulate(
    sweep: Sweep, parts: Sequence[Part], metrics: Sequence[str]
) -> tuple[Variables, Variables]:
    """The result's variables and coordinates."""
    job, dimensions = parts[0].driver.job, tuple(sweep.sizes)
    marks = np.unique(np.concatenate([_marks_reached(part) for part in parts]))
    cells = [part.variant.cells for part in parts]

    def joined(arrays: Sequence[np.ndarray]) -> np.ndarray:
        return in_sweep_order(arrays, cells, tuple(sweep.sizes.values()))

    crossing, steps, finished, diverged = (
        joined([getattr(part.ledger, name) for part in parts])
        for name in ("crossing", "steps", "finished", "diverged")
    )
    has_diverged, has_learned = diverged.any(-1), finished & (crossing >= 0)
    outcome = np.select(
        [~finished, has_diverged, has_learned],
        ["interrupted", "diverged", "learned"],
        "unfinished" if job.until else "completed",
    )
    variables: Variables = {
        "steps_to_learn": (dimensions, np.where(has_learned, crossing, np.nan)),
        "steps_run": (dimensions, np.maximum(steps, 0)),
        "outcome": (dimensions, outcome),
        "diverged": (dimensions, diverged.sum(-1)),
    }
    unknown = diverged | (steps < 0)[..., None]
    for metric in metrics:
        finals, curves = zip(*(_of_metric(part, metric, marks) for part in parts), strict=True)
        final, (mean, std) = joined(finals), np.moveaxis(joined(curves), -2, 0)
        final[unknown] = np.nan
        variables[metric] = (*dimensions, "step"), mean
        variables[f"{metric}_std"] = (*dimensions, "step"), std
        variables[f"final_{metric}"] = (*dimensions, "learner"), final
    variables["status"] = (*dimensions, "learner"), diverged
    coordinates: Variables = {**sweep.coordinates(), "step": (("step",), marks)}
    return {name: (d, np.asarray(array)) for name, (d, array) in variables.items()}, coordinates


def in_sweep_order(
    arrays: Sequence[np.ndarray], cells: Sequence[np.ndarray], shape: tuple[int, ...]
) -> np.ndarray:
    """Join the variants' [cells, ...] arrays into one of [*shape, ...]."""
    if len(arrays) > 1:
        arrays = [np.concatenate(arrays)[np.argsort(np.concatenate(cells))]]
    return arrays[0].reshape((*shape, *arrays[0].shape[1:]))


def taken(variables: Variables, positions: Mapping[str, Any]) -> Variables:
    """`variables` at one position, or an array of them, along some of their dimensions."""

    def take(dimensions: tuple[str, ...], array: np.ndarray) -> tuple[tuple[str, ...], np.ndarray]:
        for axis, name in reversed(list(enumerate(dimensions))):
            if name in positions:
                array = np.asarray(array.take(positions[name], axis))
        return tuple(name for name in dimensions if np.ndim(positions.get(name, ()))), array

    return {name: take(*entry) for name, entry in variables.items()}


def _marks_reached(part: Part) -> np.ndarray:
    return part.driver.job.marks[: len(part.ledger.curves)]


def _of_metric(part: Part, metric: str, marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Final values [cells, learners] and curves [cells, 2, marks]; NaN if it has no such metric."""
    names, ledger = part.driver.trace.metrics, part.ledger
    curves = np.full((len(marks), 2, len(ledger.steps)), np.nan)
    if metric not in names:
        return np.full(ledger.diverged.shape, np.nan), curves.T
    for mark, row in zip(np.searchsorted(marks, _marks_reached(part)), ledger.curves, strict=True):
        curves[mark] = row[..., names.index(metric)]
    return ledger.metrics[names.index(metric)], curves.T
