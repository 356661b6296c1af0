"""A controller's value, advantage and policy over the states, and its rollouts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from advjax.plot.style import colours, new_figure

_TITLES = {"value": "value", "advantage": "advantage of the worst action", "policy": "action"}
_COLOUR_MAPS = {"value": "viridis", "advantage": "magma", "policy": "RdBu_r"}


def maps(
    lines: Mapping[int, np.ndarray],
    fields: Mapping[str, np.ndarray],
    runs: Any = None,
    ax: Any = None,
) -> Figure:
    """A panel for each column of each field, and below them, the rollouts `runs`.

    Args:
        lines: the grid's points along one or two components of the state.
        fields: "value", "advantage" or "policy", as [grid points, columns].
    """
    panels = [
        (name, _TITLES[name] + (f" u[{i}]" if field.shape[1] > 1 else ""), column)
        for name, field in fields.items()
        for i, column in enumerate(field.T)
    ]
    if runs is None or ax is not None:
        figure, axes = _panels(len(panels), ax)
    else:
        count = len(_series(runs))
        figure, whole = new_figure(size=(max(4.2 * len(panels), 2.6 * count), 6.4))
        whole.remove()
        above, below = np.asarray(figure.subfigures(2, height_ratios=(4, 3)))
        axes = above.subplots(1, len(panels))
        rollouts(runs, below.subplots(1, count))
    names, points = [f"x[{axis}]" for axis in lines], list(lines.values())
    for each, (name, title, column) in zip(axes, panels, strict=True):
        if len(lines) == 1:
            each.plot(points[0], column, color=colours(1)[0])
            each.set(xlabel=names[0], title=title)
            each.grid(alpha=0.3)
        else:
            image = column.reshape(len(points[1]), -1)
            each.figure.colorbar(each.pcolormesh(*points, image, cmap=_COLOUR_MAPS[name]), ax=each)
            each.set(xlabel=names[0], ylabel=names[1], title=title)
    return figure


def rollouts(runs: Any, ax: Any = None) -> Figure:
    """Each component of the state and of the action against time, with a colour for each trial."""
    series = _series(runs)
    figure, axes = _panels(len(series), ax, width=3.2)
    for each, (name, rows) in zip(axes, series.items(), strict=True):
        for row, colour in zip(rows, colours(len(rows)), strict=True):
            each.plot(runs["time"], row, color=colour, linewidth=1, alpha=0.8)
        each.set(xlabel="seconds", ylabel=name)
        each.spines[["top", "right"]].set_visible(False)
        each.grid(alpha=0.3)
    return figure


def _series(runs: Any) -> dict[str, np.ndarray]:
    return {
        f"{letter}[{i}]": runs[name].isel({letter: i}).to_numpy()
        for name, letter in (("state", "x"), ("action", "u"))
        for i in range(runs.sizes[letter])
    }


def _panels(count: int, ax: Any, width: float = 4.6) -> tuple[Figure, np.ndarray]:
    figure, axes = new_figure(1, count, (width * count, 3.6), ax=ax)
    if np.size(axes) != count:
        raise ValueError(f"This plot has {count} panels, so ax must hold {count} axes")
    return figure, np.ravel(axes)
