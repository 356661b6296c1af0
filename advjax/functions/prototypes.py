"""Representations that compare the state with a fixed set of points."""

import dataclasses
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Real
from advjax.core.checks import require, require_positive, whole_number
from advjax.functions.basis import Basis
from advjax.functions.neighbours import lattice, least, shortlists

_PROBES_PER_POINT = 8
_RIDGE = 5e-3
"""Mixtures of bumps that are this much fainter than the strongest are amplified no further."""


class Prototypes(Basis):
    """One feature for each point. For distances, the box of states is scaled to a cube."""

    size: int | None = None
    points: Any = None

    per_axis: ClassVar[int]
    most_by_default: ClassVar[int]

    def validate(self) -> None:
        if self.size is not None:
            whole_number("size", self.size, least=1)
            if self.points is not None:
                raise ValueError("Give size or points, not both: size is the number of points")
        require_points(self.points, self.states)

    @property
    def count(self) -> int:
        if self.points is not None:
            return len(self.points)
        return self.size or min(self.per_axis ** self.states.shape[0], self.most_by_default)

    def squared_distances(self, z: jax.Array) -> jax.Array:
        """From a scaled state to each point."""
        if self.points is None:
            points = jnp.asarray(lattice(self.count, len(z)), z.dtype)
        else:
            points = self.scaled(jnp.asarray(self.points, z.dtype).reshape(self.count, len(z)))
        squares = ((column - each) ** 2 for column, each in zip(points.T, z, strict=True))
        return jnp.asarray(sum(squares))


class RadialBasis(Prototypes):
    """Gaussian bumps, divided by their sum so that f levels off far from the centres.

    Narrow bumps give V a rippled slope, and wide ones are too alike for gradient steps to tell
    apart. So they are wide, and the features are mixtures of them, orthogonal over the box.

    Args:
        size: how many centres to spread evenly; by default 6 for each axis, and at most 128.
        points: your own centres, as [point, state], in place of those.
        width: a bump's standard deviation, in units of the spacing that even centres have.
    """

    width: Real = 2.5
    whitening: Any = dataclasses.field(default=None, kw_only=True, repr=False)

    per_axis, most_by_default = 6, 128

    def validate(self) -> None:
        super().validate()
        require_positive("width", self.width)

    def prepare(self, states: Any, actions: Any = None) -> Self:
        basis = super().prepare(states, actions)
        return basis.replace(whitening=basis._whitening())

    def active(self, x: jax.Array) -> tuple[None, jax.Array]:
        return None, jnp.asarray(self.whitening, x.dtype) @ self._bumps(self.scaled(x))

    @jax.jit
    def _whitening(self) -> jax.Array:
        # Some probes lie on the faces of the box, where the features are longest.
        probes = 1.1 * lattice(_PROBES_PER_POINT * self.count, *self.states.shape) - 0.05
        bumps = jax.vmap(self._bumps)(jnp.clip(probes, 0, 1))
        _, strengths, ways = jnp.linalg.svd(bumps, full_matrices=False)
        matrix = ways.T @ (ways / jnp.hypot(strengths, _RIDGE * strengths[0])[:, None])
        return matrix / jnp.linalg.norm(bumps @ matrix, axis=1).max()

    def _bumps(self, z: jax.Array) -> jax.Array:
        sharpness = self.count ** (2 / len(z)) / (2 * self.width**2)
        return jax.nn.softmax(-sharpness * self.squared_distances(z))


class NearestNeighbours(Prototypes):
    """The mean over the nearest points. It measures the distance to all, and updates only those.

    Args:
        size: how many points to spread evenly; by default 24 for each axis, and at most 256.
        points: your own, as [point, state], in place of those.
        neighbours: how many are averaged.
    """

    neighbours: int = 3

    per_axis, most_by_default = 24, 256
    is_piecewise_constant = True

    def validate(self) -> None:
        super().validate()
        is_counted = self.states is not None or self.size or self.points is not None
        most = self.count if is_counted else self.most_by_default
        whole_number("neighbours", self.neighbours, least=1, most=most)

    @property
    def cells(self) -> float:
        return (self.count / self.neighbours) ** (1 / self.states.shape[0])

    def active(self, x: jax.Array) -> tuple[jax.Array, jax.Array]:
        z = self.scaled(x)
        if self.points is None and (near := shortlists(self.count, len(z), self.neighbours)):
            places = near.nearest(z, self.neighbours)
        else:
            places = least(self.squared_distances(z), np.arange(self.count), self.neighbours)
        return places, jnp.full(self.neighbours, self.neighbours**-0.5, x.dtype)


def require_points(points: Any, states: Any) -> None:
    """Check a list of states, against the box if it is known yet."""
    if points is None:
        return
    require("points", points, np.isfinite, "finite, in an array [point, state]")
    shape = np.shape(points)
    each = shape[1:] or (1,)
    if not shape or not shape[0] or len(each) > 1 or (states and each != states.shape):
        wanted = states.shape[0] if states else "state"
        raise ValueError(f"points must have shape [point, {wanted}]; got {list(shape)}")
