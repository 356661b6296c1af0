"""Albus's CMAC, also called tile coding."""

import math

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.checks import whole_number
from advjax.functions.basis import Basis

_MIXER = np.uint32(0x9E3779B1)


class CMAC(Basis):
    """Overlapping grids, each shifted from the last. A state touches one tile in each.

    So a step does the same work however many tiles there are. A state outside the box counts as the
    nearest one inside.

    Args:
        tiles: how many tiles span each axis of the box.
        tilings: how many grids there are.
        capacity: the most tiles that are stored. Any more share weights, by hashing.
    """

    tiles: int = 8
    tilings: int = 4
    capacity: int = 2**16

    is_piecewise_constant = True

    def validate(self) -> None:
        whole_number("tiles", self.tiles, least=1, most=2**20)
        whole_number("tilings", self.tilings, least=1, most=64)
        whole_number("capacity", self.capacity, least=self.tilings, most=2**26)

    @property
    def count(self) -> int:
        return self.tilings * min(self._grid, self.capacity // self.tilings)

    @property
    def cells(self) -> int:
        return self.tiles

    def active(self, x: jax.Array) -> tuple[jax.Array, jax.Array]:
        tilings, share = np.arange(self.tilings, dtype=np.uint32), self.count // self.tilings
        is_hashed, fine = share < self._grid, self.tiles * self.tilings
        steps = jnp.clip(self.scaled(x) * fine, 0, fine - 1).astype(jnp.uint32)
        # Shifts that differ by axis keep the tilings off the diagonal, and still use every step.
        strides = [n for n in range(1, self.tilings + 1) if math.gcd(n, self.tilings) == 1]
        place = jnp.asarray(tilings if is_hashed else 0 * tilings)
        for axis, step in enumerate(steps):
            shifts = tilings * strides[axis % len(strides)] % self.tilings
            tile = (step + shifts) // self.tilings
            place = _mixed(_mixed(place) + tile) if is_hashed else place * (self.tiles + 1) + tile
        place = (place % share if is_hashed else place) * self.tilings + tilings
        return place.astype(jnp.int32), jnp.full(self.tilings, self.tilings**-0.5, x.dtype)

    @property
    def _grid(self) -> int:
        """The tiles of one grid, which has one more along each axis to allow for its shift."""
        return (self.tiles + 1) ** self.states.shape[0]


def _mixed(word: jax.Array) -> jax.Array:
    word *= _MIXER
    return word ^ (word >> 15)
