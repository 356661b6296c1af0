"""The look that all plots share. No global matplotlib setting is changed."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from advjax.core.archive import replacing

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")

_UNITS = {"dt": "dt (seconds)", "gamma": "γ (discount over one second)"}


class _ShownOnce(Figure):
    """A notebook would show a returned figure twice: as the cell's value, and as an open figure."""

    def _ipython_display_(self) -> None:
        import matplotlib.pyplot as plt
        from IPython.display import Image, display

        image = io.BytesIO()
        self.savefig(image, format="png", dpi=90)
        plt.close(self)
        display(Image(image.getvalue()))


def new_figure(
    rows: int = 1,
    columns: int = 1,
    size: tuple[float, float] = (6.4, 4.2),
    *,
    ax: Any = None,
    for_file: bool = False,
    **options: Any,
) -> tuple[Figure, Any]:
    """A figure and its axes, as from `plt.subplots`.

    Args:
        ax: axes to use in place of a new figure.
        for_file: keep the figure away from pyplot, and so from any display.
    """
    if ax is not None:
        return np.ravel(ax)[0].figure, ax
    if for_file:
        figure = Figure(size, layout="constrained")
    else:
        import matplotlib.pyplot as plt

        figure = plt.figure(figsize=size, layout="constrained", FigureClass=_ShownOnce)
    axes = figure.subplots(rows, columns, **options)
    for each in np.ravel(axes):
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def save(figure: Figure, path: Path) -> None:
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=110)


def colours(count: int) -> Sequence[Any]:
    if count <= len(COLOURS):
        return COLOURS[:count]
    return list(mpl.colormaps["viridis"](np.linspace(0, 0.9, count)))


def axis_label(name: str) -> str:
    return _UNITS.get(name.rsplit(".", 1)[-1], name.replace("_", " "))


def spans_decades(values: Any) -> bool:
    """Whether `values` read better on a log scale. Zeros, which one cannot show, are ignored."""
    values = np.asarray(values, float)
    values = values[np.isfinite(values) & (values != 0)]
    return bool(len(values) and values.min() > 0 and values.max() > 30 * values.min())


def cell_label(cell: Any, names: Sequence[str]) -> str:
    """Name a cell of a sweep by its coordinates."""
    values = {name: cell[name].item() for name in names}
    return ", ".join(v if isinstance(v, str) else f"{name} = {v:g}" for name, v in values.items())
