"""Learning curves with bands."""

import itertools
import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from advjax.core.statistics import half_width
from advjax.plot.failures import FAILURES
from advjax.plot.labels import axis_label, cell_labels
from advjax.plot.style import COLOURS, DASHES, colours, fit_y_axis, new_figure

MOST_CURVES = 24
_MOST_COLUMNS = 3
_MOST_INSIDE = 5  # lines of a legend
_BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
_BELOW: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (0, -0.2)}


def curves(data: Any, metric: str, ax: Any = None, goal: float | None = None) -> Figure:
    """One curve for each cell of a result's `data`: the mean, and its 95% confidence band.

    Repeats are pooled for as long as all of them run. A cross ends a curve that diverged. A grid
    with more cells than there are colours gets a curve along its longest axis in each panel.
    """
    axes = [name for name in data["outcome"].dims if name != "repeat"]
    count = math.prod(data.sizes[name] for name in axes)
    if count > MOST_CURVES:
        raise ValueError(
            f"{count:,} curves would be unreadable, and the limit is {MOST_CURVES}. Choose some, "
            f"as in result.plot({metric!r}, where={{{axes[0]!r}: ...}}), or plot 'final_{metric}'."
        )
    within = axes
    if ax is None and count > len(COLOURS):
        within = [max(axes, key=data.sizes.get)]
    across = [name for name in axes if name not in within]
    titles = cell_labels(data, across)
    columns = min(len(titles), 2 if len(titles) == 4 else _MOST_COLUMNS)
    rows, each = math.ceil(len(titles) / columns), count // len(titles)
    size = 6.4, 4.2
    legend: dict[str, Any] = {}
    if len(titles) > 1:
        size, legend = (4.2 * columns, rows * (3.2 + 0.2 * each)), _BELOW
    elif each > _MOST_INSIDE:
        size, legend = (8.6, max(4.2, 0.22 * each)), _BESIDE
    figure, grid = new_figure(rows, columns, size, ax=ax, sharex=True, sharey=True)
    panels = np.ravel(grid)
    for panel in panels[len(titles) :]:
        panel.set_visible(False)

    drawn = []
    for panel, title, part in zip(panels, titles, _cells(data, across), strict=False):
        drawn += _draw_panel(panel, part, metric, within, goal)
        if panel.get_legend_handles_labels()[0]:
            panel.legend(fontsize="small", edgecolor="none", handlelength=2.6, **legend)
        if title:
            panel.set_title(title, fontsize="medium")
    for panel in np.reshape(panels, (rows, -1))[:, 0]:
        has_band = data["status"].size > count
        panel.set_ylabel(axis_label(metric) + "\nmean and 95% interval" * has_band)
    _scale(panels[0], drawn, goal)
    return figure


def _cells(data: Any, names: list[str]) -> list[Any]:
    indices = np.ndindex(*(data.sizes[name] for name in names))
    return [data.isel(dict(zip(names, index, strict=True))) for index in indices]


def _draw_panel(ax: Any, data: Any, metric: str, names: list[str], goal: float | None) -> list[Any]:
    labels, drawn = cell_labels(data, names), []
    looks = zip(colours(len(labels)), itertools.cycle(DASHES))
    for cell, label, (colour, dash) in zip(_cells(data, names), labels, looks, strict=True):
        step, mean, margin = _pooled(cell, metric)
        ax.fill_between(step, mean - margin, mean + margin, color=colour, alpha=0.2, linewidth=0)
        outcomes = np.ravel(cell["outcome"])
        notes = [
            kind if len(outcomes) == 1 else f"{count} of {len(outcomes)} {kind}"
            for kind in FAILURES
            if (count := np.sum(outcomes == kind))
        ]
        look = {"color": colour, "linestyle": dash, "marker": "o" if len(step) == 1 else ""}
        ax.plot(
            step, mean, label=f"{label} ({', '.join(notes)})".strip() if notes else label, **look
        )
        if "diverged" in outcomes:
            ax.plot(step[-1:], mean[-1:], FAILURES["diverged"], color=colour, markersize=9)
        drawn.append((step, mean, margin))
    if goal is not None:
        ax.axhline(goal, color="0.4", linewidth=0.8, label=f"goal: {goal:g}")
    ax.set_xlabel("steps")
    ax.tick_params(labelbottom=True)
    ax.grid(alpha=0.3)
    return drawn


def _scale(ax: Any, drawn: list[Any], goal: float | None) -> None:
    _, means, margins = map(np.concatenate, zip(*drawn, strict=True))
    lines = np.append(means, [] if goal is None else goal)
    fit_y_axis(ax, lines, np.concatenate([lines, means - margins, means + margins]))
    lasts = [step[-1] for step, _, _ in drawn if len(step)]
    if lasts and max(lasts) > 10 * min(lasts):
        ax.set_xscale("symlog", linthresh=10, linscale=0.3)
    elif lasts and 10 <= max(lasts) < 1e6:
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        ax.locator_params("x", nbins=5, integer=True)
    ax.autoscale(axis="x")
    ax.set_xlim(left=0)


def _pooled(cell: Any, metric: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Steps, means and margins over the learners of every repeat."""
    learners, step = cell.sizes["learner"], cell["step"].to_numpy()
    means, stds = (
        cell[name].to_numpy().reshape(-1, len(step)) for name in (metric, f"{metric}_std")
    )
    count, mean = learners * len(means), means.mean(0)
    within = (learners - 1) * np.nan_to_num(stds) ** 2
    squares = (within + learners * (means - mean) ** 2).sum(0)
    margin = half_width(np.sqrt(squares / max(count - 1, 1)), count)
    known = np.isfinite(mean)
    return step[known], mean[known], margin[known]
