"""A result in a few lines of text."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from advjax.core.statistics import half_width, steps_quantile
from advjax.experiments.tabulate import Variables

_MOST_ROWS = 20
_MOST_DOUBT = 0.35


def summarise(
    settings: dict[str, Any], metrics: Sequence[str], variables: Variables, coordinates: Variables
) -> str:
    dimensions, outcome = variables["outcome"]
    axes = [name for name in dimensions if name != "repeat"]
    shape = outcome.shape[: len(axes)]
    cells = list(zip(range(_MOST_ROWS), np.ndindex(shape), strict=False))
    columns = {
        name: [_label(values[index[axes.index(axis)]]) for _, index in cells]
        for name, ((axis,), values) in coordinates.items()
        if axis in axes
    }
    columns["outcome"] = [_tally(outcome[index]) for _, index in cells]
    if settings["until"]:
        steps = variables["steps_to_learn"][1]
        title = "median steps (5% to 95%)" if "repeat" in dimensions else "steps to learn"
        columns[title] = [describe_steps(np.atleast_1d(steps[index])) for _, index in cells]
    for metric in metrics:
        finals = variables[f"final_{metric}"][1]
        columns[f"final {metric}"] = [_mean(finals[index].ravel()) for _, index in cells]

    widths = [max(map(len, [title, *column])) for title, column in columns.items()]
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    until = f", until {settings['until']}" if settings["until"] else ""
    learner = "Several learners" if "algorithm" in coordinates else settings["learner"]
    unit = "steps" if settings["seconds"] is None else "seconds"
    budget = f"{settings[unit]:,} {unit}"
    lines = [
        f"{learner} on {settings['env']}: {settings['learners']:,} learners, "
        f"{budget}, seed {settings['seed']}{until}",
        *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
    ]
    if (hidden := int(np.prod(shape)) - len(cells)) > 0:
        lines.append(f"... and {hidden:,} more rows in .data. In all: {_tally(outcome)}")
    if diverged := int(variables["diverged"][1].sum()):
        lines.append(f"{diverged:,} of {variables['status'][1].size:,} learners diverged.")
    if "doubt" in metrics and (unsure := int((variables["final_doubt"][1] > _MOST_DOUBT).sum())):
        lines.append(
            f"{unsure:,} of {variables['status'][1].size:,} learners may not have learned: their "
            f"trials do not bear out their values (doubt > {_MOST_DOUBT})."
        )
    return "\n".join(lines)


def _label(value: Any) -> str:
    return f"{value:g}" if isinstance(value, np.floating) else str(value)


def _tally(outcomes: np.ndarray) -> str:
    if not np.ndim(outcomes):
        return str(outcomes)
    kinds, counts = np.unique(outcomes, return_counts=True)
    return ", ".join(f"{count:,} {kind}" for kind, count in zip(kinds, counts, strict=True))


def describe_steps(steps: np.ndarray) -> str:
    median, low, high = (count(steps_quantile(steps, level)) for level in (0.5, 0.05, 0.95))
    return f"{median} ({low} to {high})" if len(steps) > 1 else median


def count(steps: float) -> str:
    return f"{steps:,.0f}" if np.isfinite(steps) else "never"


def _mean(values: np.ndarray) -> str:
    if not np.isfinite(values).all():
        return "nan"
    if len(values) == 1:
        return f"{values[0]:.4g}"
    return f"{values.mean():.4g} ± {half_width(values.std(ddof=1), len(values)):.2g}"
