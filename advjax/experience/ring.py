"""A buffer that overwrites its oldest record. Adding and sampling take constant time."""

import math
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Tree


class Ring(NamedTuple):
    """A record is a tree of arrays, packed into one row so that reading it is one gather."""

    rows: jax.Array
    added: jax.Array

    @classmethod
    def empty(cls, like: Tree, capacity: int, dtype: np.dtype) -> Self:
        width = sum(math.prod(leaf.shape) for leaf in jax.tree.leaves(like))
        # Records that are not wanted go to a spare row, so that adding never reads the buffer.
        return cls(jnp.zeros((capacity + 1, width), dtype), jnp.zeros((), int))

    def add(self, record: Tree, is_wanted: jax.Array) -> "Ring":
        capacity, leaves = len(self.rows) - 1, jax.tree.leaves(record)
        row = jnp.concatenate([jnp.ravel(leaf).astype(self.rows.dtype) for leaf in leaves])
        place = jnp.where(is_wanted, self.added % capacity, capacity)
        rows = self.rows.at[place].set(row, mode="promise_in_bounds")
        return Ring(rows, self.added + is_wanted.astype(self.added.dtype))

    def sample(self, like: Tree, count: int, key: jax.Array) -> Tree:
        """`count` records shaped as `like`, drawn uniformly. They are zeros if there are none."""
        held = jnp.clip(self.added, 1, len(self.rows) - 1)
        rows = self.rows.at[draw_indices(key, count, held)].get(mode="promise_in_bounds")
        leaves, structure = jax.tree.flatten(jax.tree.map(jnp.asarray, like))
        columns = jnp.split(rows, np.cumsum([leaf.size for leaf in leaves])[:-1], axis=1)
        pairs = zip(columns, leaves, strict=True)
        return jax.tree.unflatten(
            structure, [c.reshape(count, *x.shape).astype(x.dtype) for c, x in pairs]
        )


def draw_indices(key: jax.Array, count: int, size: jax.Array | int) -> jax.Array:
    scaled = jax.random.uniform(key, (count,)) * size
    return jnp.minimum(scaled.astype(jnp.int32), jnp.asarray(size - 1, jnp.int32))
