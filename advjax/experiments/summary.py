"""A result in a few lines of text."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from advjax.core.statistics import half_width, steps_quantile
from advjax.experiments.tabulate import Variables

_MOST_ROWS, _WIDTH = 20, 100
_MOST_DOUBT = 0.35


def summarise(
    settings: dict[str, Any], metrics: Sequence[str], variables: Variables, coordinates: Variables
) -> str:
    dimensions, outcome = variables["outcome"]
    axes = [name for name in dimensions if name != "repeat"]
    shape = outcome.shape[: len(axes)]
    cells = list(zip(range(_MOST_ROWS), np.ndindex(shape), strict=False))
    keys = {
        name: [_label(values[index[axes.index(axis)]]) for _, index in cells]
        for name, ((axis,), values) in coordinates.items()
        if axis in axes
    }
    columns = {"outcome": [_tally(outcome[index]) for _, index in cells]}
    if settings["until"]:
        steps = variables["steps_to_learn"][1]
        title = "median steps (5% to 95%)" if "repeat" in dimensions else "steps to learn"
        columns[title] = [
            "not known"
            if "interrupted" in np.ravel(outcome[index])
            else describe_steps(np.ravel(steps[index]))
            for _, index in cells
        ]
    for metric in metrics:
        finals = variables[f"final_{metric}"][1]
        columns[f"final {metric}"] = [_mean(finals[index].ravel()) for _, index in cells]

    until = f", until {settings['until']}" if settings["until"] else ""
    learner = "Several learners" if "algorithm" in coordinates else settings["learner"]
    unit = "steps" if settings["seconds"] is None else "seconds"
    budget, learners = _counted(settings[unit], unit), _counted(settings["learners"], "learners")
    problem = "several problems" if "env" in coordinates else settings["env"]
    lines = [
        f"{learner} on {problem}: {learners}, {budget}, seed {settings['seed']}{until}",
        _table(keys, columns),
    ]
    if (hidden := int(np.prod(shape)) - len(cells)) > 0:
        lines.append(f"... and {hidden:,} more rows in .to_dataframe(). In all: {_tally(outcome)}")
    if "±" in lines[1]:
        lines.append("± is the 95% interval of the mean over learners.")
    if diverged := int(variables["diverged"][1].sum()):
        lines.append(f"{diverged:,} of {variables['status'][1].size:,} learners diverged.")
    if "doubt" in metrics and (unsure := int((variables["final_doubt"][1] > _MOST_DOUBT).sum())):
        lines.append(
            f"{unsure:,} of {variables['status'][1].size:,} learners may not have learned: their "
            f"trials do not bear out their values (doubt > {_MOST_DOUBT})."
        )
    return "\n".join(lines)


def _counted(number: float, plural: str) -> str:
    return f"{number:,}".removesuffix(".0") + " " + (plural[:-1] if number == 1 else plural)


def _table(keys: dict[str, list[str]], columns: dict[str, list[str]]) -> str:
    """Columns that would not fit side by side go in blocks, each of which repeats the keys."""

    def padded(table: dict[str, list[str]]) -> list[list[str]]:
        whole = [[title, *column] for title, column in table.items()]
        return [[text.ljust(max(map(len, column))) for text in column] for column in whole]

    blocks = [padded(keys)]
    for column in padded(columns):
        width = sum(len(each[0]) + 2 for each in blocks[-1]) + len(column[0])
        if width > _WIDTH and len(blocks[-1]) > len(keys):
            blocks.append(padded(keys))
        blocks[-1].append(column)
    rows = [["  ".join(row).rstrip() for row in zip(*block, strict=True)] for block in blocks]
    return "\n\n".join(map("\n".join, rows))


def _label(value: Any) -> str:
    return f"{value:g}" if isinstance(value, np.floating) else str(value)


def _tally(outcomes: np.ndarray) -> str:
    if not np.ndim(outcomes):
        return str(outcomes)
    kinds, counts = np.unique(outcomes, return_counts=True)
    return ", ".join(f"{count:,} {kind}" for kind, count in zip(kinds, counts, strict=True))


def describe_steps(steps: np.ndarray) -> str:
    median, low, high = (steps_text(steps_quantile(steps, level)) for level in (0.5, 0.05, 0.95))
    return f"{median} ({low} to {high})" if len(steps) > 1 and low != "never" else median


def steps_text(steps: float) -> str:
    return f"{steps:,.0f}" if np.isfinite(steps) else "never"


def _mean(values: np.ndarray) -> str:
    """The mean, to as many digits as its interval leaves meaningful."""
    if not np.isfinite(values).all():
        return "nan" if np.isnan(values).any() else f"{values[np.isinf(values)][0]}"
    mean = float(values.mean(dtype=float))
    margin = half_width(values.std(ddof=1, dtype=float), len(values)) if len(values) > 1 else 0
    if margin <= 1e-6 * abs(mean):
        return f"{mean:,.0f}" if 1e3 <= abs(mean) < 1e9 else f"{mean:.4g}"
    if not 1e-4 <= max(abs(mean), margin) < 1e9:
        return f"{mean:.3g} ± {margin:.2g}"
    decimals = max(0, 1 - math.floor(math.log10(margin)))
    return f"{mean:,.{decimals}f} ± {margin:,.{decimals}f}"
