"""Steps to learn, or a final metric, against one axis of a sweep or two."""

from typing import Any

import numpy as np
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from advjax.core.checks import unknown
from advjax.core.statistics import half_width, steps_quantile
from advjax.plot.failures import FAILURES, failure_shares, mark_failures, name_marker
from advjax.plot.labels import axis_label, cell_labels, value_labels
from advjax.plot.style import COLOURS, MARKERS, fit_y_axis, new_figure, spans_decades

_STEPS = "steps_to_learn"


def against_axis(data: Any, what: str, x: str | None = None, ax: Any = None) -> Figure:
    """Lines against `x`, with bands; or a map, where there would be too many lines.

    Steps to learn are medians over repeats, and final metrics are means over learners.
    """
    axes = [name for name in data["outcome"].dims if name != "repeat"]
    if not axes:
        raise ValueError(f"{what} needs a sweep to be plotted against; pass over= to run")
    choices = [name for name in data.coords if set(data[name].dims) & set(axes)]
    x = x or max(axes, key=lambda name: (_is_numeric(data[name]), data.sizes[name]))
    if x not in choices:
        raise unknown("axis", x, choices)
    others = [name for name in axes if name not in data[x].dims]
    varying = [name for name in others if data.sizes[name] > 1]
    lines = int(np.prod([data.sizes[name] for name in others]))
    if lines > len(COLOURS) and len(varying) > 1:
        raise ValueError(
            f"This sweep has too many axes to draw. Fix one, as in where={{{varying[-1]!r}: ...}}."
        )
    data = data[[what, "outcome"]]
    data = data if "repeat" in data.dims else data.expand_dims("repeat")
    data = data.sortby(x) if _is_numeric(data[x]) else data
    data = data.transpose(*others, *data[x].dims, "repeat", ...)
    figure, ax = new_figure(ax=ax)
    if lines > len(COLOURS):
        _draw_map(ax, data.squeeze([n for n in others if n not in varying]), what, x, varying[0])
    else:
        _draw_lines(ax, data, what, x, others)
    return figure


def draw_levels(ax: Any, x: Any, levels: Any, colour: Any, label: str, style: str = "o-") -> None:
    """`levels` is [3, len(x)]: the band's foot, the line and the band's top; infinite if never."""
    low, middle, high = np.where(np.isfinite(levels), levels, np.nan)
    ax.plot(x, middle, style, color=colour, label=label, markersize=4)
    high = np.fmax(high, middle)
    if "-" in style:
        ax.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
    ax.vlines(x, low, high, color=colour, alpha=0.3 if "-" in style else 1, linewidth=1)


def _levels(data: Any, what: str) -> np.ndarray:
    values = data[what].to_numpy()
    if what == _STEPS:
        return np.array([steps_quantile(values, level) for level in (0.05, 0.5, 0.95)])
    values = values.reshape(*values.shape[:-2], -1)
    values = np.where(np.isfinite(values), values, np.nan)
    mean, count = values.mean(-1), values.shape[-1]
    margin = half_width(values.std(-1, ddof=1), count) if count > 1 else 0
    return np.array([mean - margin, mean, mean + margin])


def _draw_lines(ax: Any, data: Any, what: str, x: str, others: list[str]) -> None:
    is_numeric, labels = _is_numeric(data[x]), cell_labels(data, others)
    levels = _levels(data, what).reshape(3, len(labels), -1)
    outcomes = data["outcome"].to_numpy().reshape(*levels.shape[1:], -1)
    positions = data[x].to_numpy() if is_numeric else np.arange(data[x].size)
    failures = []
    for row, label in enumerate(labels):
        # Points in one category stand side by side.
        at = positions if is_numeric else positions + 0.08 * (row - (len(labels) - 1) / 2)
        draw_levels(ax, at, levels[:, row], COLOURS[row], label, MARKERS[row] + "-" * is_numeric)
        failures.append((at, failure_shares(outcomes[row]), COLOURS[row]))
    if not is_numeric:
        names = value_labels(data[x])
        tilt = {"rotation": 20, "ha": "right"} if sum(map(len, names)) > 50 else {}
        ax.set_xticks(positions, names, **tilt)
        ax.set_xlim(-0.5, len(names) - 0.5)
    elif spans_decades(positions):
        if positions.min() > 0:
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=positions[positions > 0].min())
    fit_y_axis(ax, levels[1], levels, log_ratio=10)
    if ax.get_yscale() == "linear" and np.isfinite(levels[1]).any():
        ax.autoscale(axis="y")  # With so few points, the bands are the story.
        if what == _STEPS:
            ax.set_ylim(0, 1.05 * ax.get_ylim()[1])
    mark_failures(ax, failures)
    spread = "median and 5% to 95%" if what == _STEPS else "mean and 95% interval"
    has_band = data[what].size > levels[1].size
    ax.set(xlabel=axis_label(x), ylabel=axis_label(what) + f"\n{spread}" * has_band)
    ax.grid(alpha=0.3)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize="small", frameon=False)


def _draw_map(ax: Any, data: Any, what: str, x: str, y: str) -> None:
    data = data.sortby(y) if _is_numeric(data[y]) else data
    middle = _levels(data, what)[1]
    middle = np.maximum(middle, 1) if what == _STEPS else middle
    known = middle[np.isfinite(middle)]
    is_log = len(known) and known.min() > 0 and spans_decades(known, 10)
    norm = LogNorm() if is_log else Normalize()
    image = ax.imshow(np.ma.masked_invalid(middle), norm=norm, origin="lower", aspect="auto")
    ax.figure.colorbar(image, ax=ax, label=axis_label(what))
    size = min(40, 2e4 / middle.size)
    for kind, share in failure_shares(data["outcome"].to_numpy()).items():
        for is_all, where in ((True, share == 1), (False, (share > 0) & (share < 1))):
            if where.any():
                look = {"facecolors": "0.3" if is_all else "white", "edgecolors": "0.3"}
                ax.scatter(*np.nonzero(where)[::-1], size, marker=FAILURES[kind], lw=0.5, **look)
                name_marker(ax, kind, is_all)
    for name, axis in ((x, ax.xaxis), (y, ax.yaxis)):
        names = value_labels(data[name], digits=3)
        most = 8 if _is_numeric(data[name]) else 24
        shown = range(0, len(names), -(-len(names) // most))
        axis.set_ticks(shown, [names[index] for index in shown])
        axis.set_label_text(axis_label(name))
    if ax.get_legend_handles_labels()[0]:
        place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 2}
        ax.legend(fontsize="small", frameon=False, **place)


def _is_numeric(values: Any) -> bool:
    return bool(values.dtype.kind in "iuf")
