"""A fixed partition of the states."""

import dataclasses
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core import lookup
from advjax.core.checks import whole_number
from advjax.functions.basis import Basis
from advjax.functions.prototypes import require_points


class KDTree(Basis):
    """Cuts the states in two, along each axis in turn. Each of the 2^depth cells has one feature.

    Args:
        depth: how many cuts lead to a cell; by default 4 for each axis, and at most 12.
        points: states, as [point, state]. Cuts then fall at their medians, so that cells are small
            where points are dense. Without them, each cut halves its cell.
    """

    depth: int | None = None
    points: Any = None
    cuts: Any = dataclasses.field(default=None, kw_only=True, repr=False)
    """Where each node cuts, level by level, with the box of states scaled to [0, 1]."""

    is_piecewise_constant = True

    def validate(self) -> None:
        if self.depth is not None:
            whole_number("depth", self.depth, least=1, most=20)
        require_points(self.points, self.states)
        if self.points is not None and self.depth and len(self.points) < self.count:
            raise ValueError(
                f"depth={self.depth} needs at least {self.count} points, one for each cell; "
                f"got {len(self.points)}"
            )

    def prepare(self, states: Any, actions: Any = None) -> Self:
        tree = super().prepare(states, actions)
        tree = tree.replace(depth=self.depth or min(4 * states.shape[0], 12))
        return tree if self.points is None else tree.replace(cuts=tree._medians())

    @property
    def count(self) -> int:
        return 2**self._levels

    @property
    def cells(self) -> np.ndarray:
        (axes,) = self.states.shape
        return 2 ** np.bincount(np.arange(self._levels) % axes, minlength=axes)

    def active(self, x: jax.Array) -> tuple[jax.Array, jax.Array]:
        z, cell = self.scaled(x), jnp.zeros((), jnp.int32)
        middles = [0.5] * len(z)
        for level in range(self._levels):
            turn, axis = divmod(level, len(z))
            if self.cuts is None:
                is_above = z[axis] >= middles[axis]
                middles[axis] += jnp.where(is_above, 0.25, -0.25) / 2**turn
            else:
                is_above = z[axis] >= lookup.take(self.cuts, 2**level - 1 + cell)
            cell = 2 * cell + is_above
        return cell[None], jnp.ones(1, x.dtype)

    @property
    def _levels(self) -> int:
        return self.depth or 0

    @jax.jit
    def _medians(self) -> jax.Array:
        size, (axes,) = len(self.points), self.states.shape
        # An equal number for each cell, so that every level is one array.
        kept = np.linspace(0, size - 1, size - size % self.count).round().astype(int)
        points, cuts = self.scaled(jnp.asarray(self.points, float).reshape(size, axes)[kept]), []
        for level in range(self._levels):
            nodes, axis = points.reshape(2**level, -1, axes), level % axes
            points = jnp.take_along_axis(nodes, nodes[..., axis, None].argsort(1), axis=1)
            half = points.shape[1] // 2
            cuts.append((points[:, half - 1, axis] + points[:, half, axis]) / 2)
        return jnp.concatenate(cuts)
