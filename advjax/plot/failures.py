"""Marks for runs that have no number to show."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.transforms import ScaledTranslation, blended_transform_factory

FAILURES = {"diverged": "X", "unfinished": "^", "interrupted": "s"}

_ROW_INCHES = 0.15


def failure_shares(outcomes: np.ndarray) -> dict[str, np.ndarray]:
    """For each kind of failure, its share of the runs along the last axis."""
    return {kind: (outcomes == kind).mean(-1) for kind in FAILURES}


def mark_failures(ax: Any, lines: Sequence[tuple[Any, Mapping[str, np.ndarray], Any]]) -> None:
    """A strip above the plot. Each line is its x values, its `failure_shares` and its colour.

    A mark is solid where every run failed in that way, and hollow where some did.
    """
    rows = [line for line in lines if any(share.any() for share in line[1].values())]
    if not rows:
        return
    inches = ax.figure.dpi_scale_trans
    above = blended_transform_factory(ax.transAxes, inches + ScaledTranslation(0, 1, ax.transAxes))
    bounds = 0, 0.05, 1, _ROW_INCHES * len(rows)
    strip = ax.inset_axes(bounds, transform=above, sharex=ax, facecolor="0.94")
    for height, (x, shares, colour) in enumerate(rows):
        x, is_mixed = np.asarray(x), np.count_nonzero([*shares.values()], axis=0) > 1
        for index, (kind, share) in enumerate(shares.items()):
            aside = strip.transData + ScaledTranslation(0.1 * index - 0.05, 0, inches)
            is_some = (share > 0) & (share < 1)
            for is_all, at, place in (
                (True, x[share == 1], strip.transData),
                (False, x[is_some & ~is_mixed], strip.transData),
                (False, x[is_some & is_mixed], aside),
            ):
                if len(at):
                    look = {"color": colour, "markerfacecolor": colour if is_all else "white"}
                    strip.plot(
                        at, np.full(len(at), height), FAILURES[kind], transform=place, **look
                    )
                    ax.update_datalim(np.column_stack([at, at]), updatey=False)
                    name_marker(ax, kind, is_all)
    ax.autoscale_view(scaley=False)
    strip.set_ylim(len(rows) - 0.5, -0.5)
    strip.set_yticks([(len(rows) - 1) / 2], ["failed"])
    strip.tick_params(which="both", length=0, labelbottom=False)
    strip.spines[:].set_visible(False)


def name_marker(ax: Any, kind: str, is_all: bool) -> None:
    label = kind if is_all else f"some runs {kind}"
    if label not in ax.get_legend_handles_labels()[1]:
        face = "0.3" if is_all else "white"
        ax.plot([], [], FAILURES[kind], color="0.3", markerfacecolor=face, label=label)
