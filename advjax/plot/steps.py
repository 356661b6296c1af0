"""Steps to learn, against one axis of a sweep or two."""

from typing import Any

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from advjax.core.checks import unknown
from advjax.core.statistics import steps_quantile
from advjax.plot.style import COLOURS, axis_label, cell_label, new_figure, spans_decades

_FAILURES = {"diverged": "X", "unfinished": "^", "interrupted": "s"}


def steps_to_learn(data: Any, x: str | None = None, ax: Any = None) -> Figure:
    """Lines against `x`, with medians and 5% to 95% bands over repeats; a map for a large grid."""
    axes = [name for name in data["outcome"].dims if name != "repeat"]
    if not axes:
        raise ValueError("Steps to learn need a sweep to be plotted against; pass over= to run")
    choices = [name for name in data.coords if set(data[name].dims) & set(axes)]
    x = x or max(axes, key=lambda name: (_is_numeric(data[name]), data.sizes[name] > 1))
    if x not in choices:
        raise unknown("axis", x, choices)
    others = [name for name in axes if name not in data[x].dims]
    varying = [name for name in others if data.sizes[name] > 1]
    lines = int(np.prod([data.sizes[name] for name in others]))
    if lines > len(COLOURS) and len(varying) > 1:
        raise ValueError(
            f"This sweep has too many axes to draw. Fix one, as in where={{{varying[-1]!r}: ...}}."
        )
    data = data[["steps_to_learn", "outcome"]]
    data = data if "repeat" in data.dims else data.expand_dims("repeat")
    data = data.sortby(x) if _is_numeric(data[x]) else data
    data = data.transpose(*others, *data[x].dims, "repeat")
    figure, ax = new_figure(ax=ax)
    if lines > len(COLOURS):
        _draw_map(ax, data.squeeze([name for name in others if name not in varying]), x, varying[0])
    else:
        _draw_lines(ax, data, x, others)
    return figure


def draw_steps(
    ax: Any, x: Any, steps: np.ndarray, colour: Any, label: str, style: str = "o-"
) -> None:
    """`steps` is [3, len(x)]: the 5% point, the median and the 95% point; infinite if never."""
    low, median, high = np.where(np.isfinite(steps), steps, np.nan)
    ax.plot(x, median, style, color=colour, label=label, markersize=4)
    ax.fill_between(x, low, np.fmax(high, median), color=colour, alpha=0.2, linewidth=0)


def mark_failures(ax: Any, x: Any, kind: str, colour: Any, row: int) -> None:
    """Marks above the plot, where a run with no count to show cannot be missed."""
    height = np.full(len(x), 1.02 + 0.035 * row)
    place = {"transform": ax.get_xaxis_transform(), "clip_on": False}
    ax.plot(x, height, _FAILURES[kind], color=colour, markersize=6, **place)
    _name_marker(ax, kind, f"some runs {kind}")


def _draw_lines(ax: Any, data: Any, x: str, others: list[str]) -> None:
    positions = data[x].to_numpy()
    for row, index in enumerate(np.ndindex(*(data.sizes[name] for name in others))):
        line = data.isel(dict(zip(others, index, strict=True)))
        steps = line["steps_to_learn"].to_numpy()
        levels = np.array([steps_quantile(steps, level) for level in (0.05, 0.5, 0.95)])
        style = "o-" if _is_numeric(data[x]) else "o"
        draw_steps(ax, positions, levels, COLOURS[row], cell_label(line, others), style)
        for kind in _FAILURES:
            if (failed := (line["outcome"] == kind).any("repeat").to_numpy()).any():
                mark_failures(ax, positions[failed], kind, COLOURS[row], row)
    if _is_numeric(data[x]) and spans_decades(positions):
        if positions.min() > 0:
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=positions[positions > 0].min())
    if ax.dataLim.y0 > 0 and ax.dataLim.y1 > 10 * ax.dataLim.y0:
        ax.set_yscale("log")
    spread = " (median and 5% to 95%)" if data.sizes["repeat"] > 1 else ""
    ax.set(xlabel=axis_label(x), ylabel=f"steps to learn{spread}")
    ax.grid(alpha=0.3)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize="small", frameon=False)


def _draw_map(ax: Any, data: Any, x: str, y: str) -> None:
    data = data.sortby(y) if _is_numeric(data[y]) else data
    median = np.maximum(steps_quantile(data["steps_to_learn"].to_numpy(), 0.5), 1)
    learned = np.isfinite(median)
    norm = LogNorm() if learned.any() else LogNorm(1, 10)
    image = ax.imshow(np.ma.masked_invalid(median), norm=norm, origin="lower", aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="steps to learn")
    size = min(40, 2e4 / median.size)
    for kind, marker in _FAILURES.items():
        rows, columns = np.nonzero(~learned & (data["outcome"] == kind).any("repeat").to_numpy())
        if len(rows):
            ax.scatter(columns, rows, size, "0.3", marker=marker, linewidths=0)
            _name_marker(ax, kind, kind)
    for name, axis in ((x, ax.xaxis), (y, ax.yaxis)):
        values = data[name].to_numpy()
        shown = np.unique(np.linspace(0, len(values) - 1, min(len(values), 6)).round().astype(int))
        axis.set_ticks(shown, [f"{v:.3g}" if _is_numeric(values) else v for v in values[shown]])
        axis.set_label_text(axis_label(name))
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)


def _name_marker(ax: Any, kind: str, label: str) -> None:
    if label not in ax.get_legend_handles_labels()[1]:
        ax.scatter([], [], 36, "0.3", marker=_FAILURES[kind], label=label)


def _is_numeric(values: Any) -> bool:
    return bool(values.dtype.kind in "iuf")
