"""Reading and changing a few entries of a long vector, at a cost that ignores its length."""

import jax
import jax.numpy as jnp

from advjax.core.lookup import IN_RANGE


def read(vector: jax.Array, places: jax.Array) -> jax.Array:
    return jnp.asarray(vector).at[places].get(mode=IN_RANGE)


def add(vector: jax.Array, places: jax.Array, amounts: jax.Array) -> jax.Array:
    return jnp.asarray(vector).at[places].add(amounts.astype(vector.dtype), mode=IN_RANGE)
