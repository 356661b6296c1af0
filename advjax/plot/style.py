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
# Shapes and dashes repeat what the colours say, and show lines that lie on one another.
MARKERS = "osDvP*h"
DASHES = ("-", (0, (5, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (1.2, 1.2)))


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


def spans_decades(values: Any, ratio: float = 30) -> bool:
    """Whether `values` read better on a log scale. Zeros, which one cannot show, are ignored."""
    values = np.asarray(values, float)
    values = values[np.isfinite(values) & (values != 0)]
    return bool(len(values) and values.min() > 0 and values.max() > ratio * values.min())


def fit_y_axis(ax: Any, lines: np.ndarray, bands: np.ndarray, log_ratio: float = 30) -> None:
    """Scale the axis to the lines, so that one wide band cannot flatten them all."""
    lines, bands = lines[np.isfinite(lines)], bands[np.isfinite(bands)]
    if not ax.get_autoscaley_on():  # An earlier plot, on these axes or shared ones, stays in view.
        lines = np.append(lines, ax.get_ylim())
    if not len(lines):
        ax.set_yticks([])
        return
    low, high = lines.min(), lines.max()
    if low > 0 and spans_decades(lines, log_ratio):
        ax.set_yscale("log")
        ax.set_ylim(low / 2, high * 2)
    elif high < 0 and spans_decades(-lines, log_ratio):
        ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(-high / 2)), subs=range(2, 10))
        ax.set_ylim(low * 2, high / 2)
    elif high > low:
        span = high - low
        low, high = (
            max(bands.min(initial=low), low - span),
            min(bands.max(initial=high), high + span),
        )
        ax.set_yscale("linear")
        ax.set_ylim(low - 0.05 * span, high + 0.05 * span)
