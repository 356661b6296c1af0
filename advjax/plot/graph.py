"""A small graph, with its nodes on a circle."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.patches import Circle, FancyArrowPatch

from advjax.plot.style import COLOURS

_KINDS: tuple[dict[str, Any], ...] = ({"color": "black"}, {"color": COLOURS[0]})


def draw_graph(ax: Any, labels: Sequence[str], edges: Sequence[tuple[int, int, str, int]]) -> None:
    """Each edge is its source, its target, its label, and its kind: 0 or 1."""
    angles = np.pi - 2 * np.pi * np.arange(len(labels)) / len(labels)
    centres = np.column_stack([np.cos(angles), np.sin(angles)])
    radius = 0.17 if len(labels) > 4 else 0.38
    nodes = [ax.add_patch(Circle(centre, radius, fill=False)) for centre in centres]
    for centre, label in zip(centres, labels, strict=True):
        ax.text(*centre, label, ha="center", va="center")
    for source, target, label, kind in edges:
        start, end = centres[source], centres[target]
        if source == target:
            side = np.array([-start[1], start[0]]) * radius * 0.6
            start, end = (start * (1 + 0.8 * radius) + sign * side for sign in (1, -1))
            bend, clipped = -2.0, {}
        else:
            bend = 0.15 if kind and len(labels) > 4 else -0.2
            clipped = {"patchA": nodes[source], "patchB": nodes[target]}
        style: Any = {
            "arrowstyle": "-|>",
            "connectionstyle": f"arc3,rad={bend}",
            "mutation_scale": 14,
        }
        ax.add_patch(FancyArrowPatch(start, end, **style, **clipped, **_KINDS[kind]))
        normal = np.sign(bend) * np.array([end[1] - start[1], start[0] - end[0]])
        place = (start + end) / 2 + normal * (abs(bend) / 2 + 0.8 * radius / np.hypot(*normal))
        ax.text(*place, label, ha="center", va="center", **_KINDS[kind])
    ax.update_datalim(centres * (1 + 8 * radius**2))
    ax.autoscale_view()
    ax.set_aspect("equal", "datalim")
    ax.axis("off")
