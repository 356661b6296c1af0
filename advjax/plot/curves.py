"""Learning curves with bands."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from advjax.core.statistics import half_width
from advjax.plot.style import axis_label, cell_label, colours, new_figure, spans_decades

MOST_CURVES = 24


def curves(data: Any, metric: str, ax: Any = None) -> Figure:
    """One curve for each cell of a result's `data`: the mean, and its 95% confidence band.

    Repeats are pooled for as long as all of them run. A cross ends a curve that diverged.
    """
    axes = [name for name in data["outcome"].dims if name != "repeat"]
    cells = list(np.ndindex(*(data.sizes[name] for name in axes)))
    if len(cells) > MOST_CURVES:
        raise ValueError(
            f"{len(cells):,} curves would be unreadable, and the limit is {MOST_CURVES}. "
            f"Choose some, as in result.plot({metric!r}, where={{{axes[0]!r}: ...}})."
        )
    figure, ax = new_figure(size=(9 if len(cells) > 5 else 6.4, 4.2), ax=ax)
    lines: list[np.ndarray] = []
    lasts: list[int] = []
    for index, colour in zip(cells, colours(len(cells)), strict=True):
        cell = data.isel(dict(zip(axes, index, strict=True)))
        step, mean, margin = _pooled(cell, metric)
        ax.fill_between(step, mean - margin, mean + margin, color=colour, alpha=0.2, linewidth=0)
        outcomes = np.ravel(cell["outcome"])
        notes = [
            kind if len(outcomes) == 1 else f"{count} of {len(outcomes)} {kind}"
            for kind in ("diverged", "unfinished", "interrupted")
            if (count := np.sum(outcomes == kind))
        ]
        label = " ".join([cell_label(cell, axes), *(f"({note})" for note in notes)]).strip()
        ax.plot(step, mean, color=colour, label=label or None)
        if "diverged" in outcomes:
            ax.plot(step[-1:], mean[-1:], "X", color=colour, markersize=9)
        lines.append(mean)
        lasts.extend(step[-1:])

    means = np.concatenate(lines)
    if spans_decades(means) and means.min() > 0:
        ax.set_yscale("log")
        ax.set_ylim(means.min() / 2, means.max() * 2)
    if lasts and max(lasts) > 10 * min(lasts):
        ax.set_xscale("symlog", linthresh=10, linscale=0.3)
    ax.set(xlabel="steps", ylabel=f"{axis_label(metric)} (mean and 95% interval)")
    ax.set_xlim(left=0)
    ax.grid(alpha=0.3)
    if ax.get_legend_handles_labels()[0]:
        beside = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if len(cells) > 5 else {}
        ax.legend(fontsize="small", frameon=False, **beside)
    return figure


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
