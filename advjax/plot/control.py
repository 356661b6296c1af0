"""A controller's value, advantage and policy over the states, and its rollouts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from advjax.plot.style import colours, new_figure

_TITLES = {"value": "value", "advantage": "advantage of the worst action", "policy": "policy"}
_UNITS = {"value": "discounted reward", "advantage": "reward per second"}
_COLOUR_MAPS = {"value": "viridis", "advantage": "magma", "policy": "RdBu_r"}


def maps(
    lines: Mapping[int, np.ndarray],
    at: np.ndarray,
    fields: Mapping[str, np.ndarray],
    labels: Sequence[str],
    runs: Any = None,
    ax: Any = None,
) -> Figure:
    """A panel for each column of each field, and below them, the rollouts `runs`.

    Args:
        lines: the grid's points along one or two components of the state.
        at: a state that gives the other components.
        fields: "value", "advantage" or "policy", as [grid points, columns].
        labels: for each component of the state, and then of the action.
    """
    held = "".join(f"\n{labels[i]} = {x:.3g}" for i, x in enumerate(at) if i not in lines)
    panels = [
        (name, _UNITS.get(name) or labels[len(at) + i], column)
        for name, field in fields.items()
        for i, column in enumerate(field.T)
    ]
    if runs is None or ax is not None:
        figure, axes = _panels(len(panels), ax)
    else:
        count = len(labels)
        figure, whole = new_figure(size=(max(4.2 * len(panels), 2.6 * count), 6.4))
        whole.remove()
        above, below = np.asarray(figure.subfigures(2, height_ratios=(4, 3)))
        axes = above.subplots(1, len(panels))
        rollouts(runs, labels, below.subplots(1, count))
    names, points = [labels[axis] for axis in lines], list(lines.values())
    for each, (name, unit, column) in zip(axes, panels, strict=True):
        each.set(xlabel=names[0], title=_TITLES[name] + held)
        if len(lines) == 1:
            each.plot(points[0], column, color=colours(1)[0])
            each.set(ylabel=unit)
            each.grid(alpha=0.3)
        else:
            image = column.reshape(len(points[1]), -1)
            mesh = each.pcolormesh(*points, image, cmap=_COLOUR_MAPS[name])
            each.figure.colorbar(mesh, ax=each, label=unit)
            each.set(ylabel=names[1])
    return figure


def rollouts(runs: Any, labels: Sequence[str], ax: Any = None) -> Figure:
    """Each component of the state and of the action against time, with a colour for each trial."""
    series = np.concatenate([runs["state"], runs["action"]], -1).transpose(2, 0, 1)
    figure, axes = _panels(len(series), ax, width=3.2)
    for each, name, rows in zip(axes, labels, series, strict=True):
        for row, colour in zip(rows, colours(len(rows)), strict=True):
            each.plot(runs["time"], row, color=colour, linewidth=1, alpha=0.8)
        each.set(xlabel="time (seconds)", ylabel=name)
        each.spines[["top", "right"]].set_visible(False)
        each.grid(alpha=0.3)
    return figure


def _panels(count: int, ax: Any, width: float = 4.6) -> tuple[Figure, np.ndarray]:
    figure, axes = new_figure(1, count, (width * count, 3.6), ax=ax)
    if np.size(axes) != count:
        raise ValueError(f"This plot has {count} panels, so ax must hold {count} axes")
    return figure, np.ravel(axes)
