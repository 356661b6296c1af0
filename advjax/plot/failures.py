"""Marks for runs that have no number to show."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

FAILURES = {"diverged": "X", "unfinished": "^", "interrupted": "s"}

_ROW = 0.05  # of the plot's height


def failure_shares(outcomes: np.ndarray) -> dict[str, np.ndarray]:
    """For each kind of failure, its share of the runs along the last axis."""
    return {kind: (outcomes == kind).mean(-1) for kind in FAILURES}


def mark_failures(ax: Any, lines: Sequence[tuple[Any, Mapping[str, np.ndarray], Any]]) -> None:
    """A strip above the plot. Each line is its x values, its `failure_shares` and its colour.

    A mark is solid where every run failed in that way, and hollow where some did.
    """
    rows = [
        (np.asarray(x), kind, share, colour)
        for x, shares, colour in lines
        for kind, share in shares.items()
        if share.any()
    ]
    if not rows:
        return
    strip = ax.inset_axes((0, 1.02, 1, _ROW * len(rows)), sharex=ax, facecolor="0.94")
    for height, (x, kind, share, colour) in enumerate(rows):
        for is_all, at in ((True, x[share == 1]), (False, x[(share > 0) & (share < 1)])):
            if len(at):
                look = {"color": colour, "markerfacecolor": colour if is_all else "white"}
                strip.plot(at, np.full(len(at), height), FAILURES[kind], markersize=6, **look)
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
