"""Values and a policy on a grid."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from advjax.plot.style import new_figure

_DIRECTIONS = {"←": (-1, 0), "↓": (0, 1), "→": (1, 0), "↑": (0, -1)}
_MOST_LABELLED = 32  # cells along a side


def draw_grid(
    rows: Sequence[str], values: np.ndarray, shares: np.ndarray | None, arrows: str, ax: Any = None
) -> Figure:
    """Draw a map, row by row.

    Args:
        values: one for each cell; NaN for a cell in which no action is taken.
        shares: [cell, action], the lengths of the arrows, from 0 to 1.
        arrows: the direction of each action.
    """
    cells = np.array([list(row) for row in rows])
    (height, width), values = cells.shape, values.reshape(cells.shape)
    inches = min(0.9, 8 / width, 6 / height)
    figure, ax = new_figure(size=(width * inches + 1.9, max(2.2, height * inches + 0.8)), ax=ax)
    ax.imshow(np.where(cells == "#", 0.25, 0.92), cmap="gray", vmin=0, vmax=1)
    image = ax.imshow(values, cmap=mpl.colormaps["viridis"])
    figure.colorbar(
        image,
        cax=ax.inset_axes((1 + 0.2 / width / inches, 0, 0.2 / width / inches, 1)),
        label="value (discounted reward)",
    )
    ink = np.where(np.nan_to_num(image.norm(values).filled(1), nan=1) < 0.55, "white", "black")

    for arrow, share in zip(arrows, () if shares is None else shares.T, strict=False):
        lengths = share.reshape(cells.shape)
        y, x = np.nonzero((lengths > 0.02) & ~np.isnan(values))
        dx, dy = np.outer(_DIRECTIONS[arrow], 0.44 * lengths[y, x])
        in_cells = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "xy"}
        if len(x):
            ax.quiver(x, y, dx, dy, color=ink[y, x], width=0.04, minshaft=2, **in_cells)

    if max(height, width) <= _MOST_LABELLED:
        for y, x in np.argwhere(~np.isin(cells, [".", "#"])):
            shift = 0 if np.isnan(values[y, x]) else -0.3
            style = {"color": ink[y, x], "weight": "bold", "size": 6 + 8 * inches}
            ax.text(x + shift, y + shift, cells[y, x], ha="center", va="center", **style)
    ax.set(xlabel="column", ylabel="row")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    ax.spines[:].set_visible(False)
    return figure
