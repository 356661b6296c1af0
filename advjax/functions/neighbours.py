"""Even points in the unit cube, and finding the nearest without measuring the distance to all."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core import lookup

_CELLS_PER_POINT, _MOST_PAIRS = 32, 2**21
_RIVALS_PER_NEIGHBOUR = 2
_LONGEST = 20
"""Each entry of a shortlist is compiled apart."""
_MARGIN = 0.5
"""The grid reaches this far past each face of the cube. A state beyond is brought back to it."""
_WIDTH = 1 + 2 * _MARGIN


def lattice(count: int, axes: int) -> np.ndarray:
    """Even points in the unit cube: equal steps along one axis, and irrational ones on the rest."""
    ratio = 2.0
    for _ in range(60):  # the golden ratio, or its like for more axes
        ratio = (1 + ratio) ** (1 / max(axes, 2))
    steps = np.append(1 / count, ratio ** -np.arange(1.0, axes))
    return np.outer(np.arange(count) + 0.5, steps) % 1


def least(squares: jax.Array, names: Any, count: int) -> jax.Array:
    """The `names` of the `count` least `squares`, in order."""
    names, found = jnp.asarray(names, jnp.int32), []
    for _ in range(count):
        # Two plain reductions vectorise, and argmin does not.
        found.append(jnp.where(squares == squares.min(), names, 0).max())
        squares = jnp.where(names == found[-1], jnp.inf, squares)
    return jnp.stack(found)


class Shortlists(NamedTuple):
    """For each cell of a grid, the points that can be among the nearest to somewhere in it."""

    side: int
    names: np.ndarray
    """[cell, candidate]"""
    points: np.ndarray
    """[axis, point]"""

    def nearest(self, z: jax.Array, count: int) -> jax.Array:
        z = jnp.clip(z, -_MARGIN, 1 + _MARGIN)
        steps = jnp.clip(((z + _MARGIN) * (self.side / _WIDTH)).astype(jnp.int32), 0, self.side - 1)
        cell = functools.reduce(lambda cell, step: cell * self.side + step, steps)
        width = self.names.shape[1]
        names = [lookup.take(self.names.ravel(), cell * width + i) for i in range(width)]
        columns = list(zip(self.points.astype(z.dtype), z, strict=True))
        squares = [sum((lookup.take(c, name) - each) ** 2 for c, each in columns) for name in names]
        return least(jnp.stack(squares), jnp.stack(names), count)


@functools.lru_cache(maxsize=16)
def shortlists(count: int, axes: int, neighbours: int) -> Shortlists | None:
    """Those of `lattice`, or None if they would be too long."""
    points = lattice(count, axes).T
    side = max(1, int(min(_CELLS_PER_POINT * count, _MOST_PAIRS / count) ** (1 / axes)))
    steps = np.indices([side] * axes).reshape(axes, -1, 1)
    low, middle, high = ((steps + part) * _WIDTH / side - _MARGIN for part in (0, 0.5, 1))
    squares = ((middle - points[:, None]) ** 2).sum(0)
    beaten = np.zeros(squares.shape, int)
    for rival in squares.argsort(1).T[: _RIVALS_PER_NEIGHBOUR * neighbours]:
        # A rival's lead is linear in the place, so it is least at a corner of the cell.
        gaps = points[:, None] - points[:, rival, None]
        ahead = points[:, None] + points[:, rival, None] - 2 * np.where(gaps > 0, high, low)
        beaten += (gaps * ahead).sum(0) > 1e-6
    is_out = beaten >= neighbours
    width = (~is_out).sum(1).max()
    if width > _LONGEST:
        return None
    names = is_out.argsort(1, kind="stable")[:, :width].astype(np.int32)
    return Shortlists(side, names, points)
