"""Reading and changing a few entries of a long vector, at a cost that ignores its length."""

import jax
import jax.numpy as jnp

from advjax.core import lookup

_MOST_UNROLLED = 24
"""The engine runs single lookups about three times as fast, but compiles each one apart."""


def read(vector: jax.Array, places: jax.Array) -> jax.Array:
    if places.size > _MOST_UNROLLED:
        return jnp.asarray(vector).at[places].get(mode="promise_in_bounds")
    return jnp.stack([lookup.take(vector, i) for i in places.ravel()]).reshape(places.shape)


def add(vector: jax.Array, places: jax.Array, amounts: jax.Array) -> jax.Array:
    amounts = amounts.astype(vector.dtype)
    if places.size > _MOST_UNROLLED:
        return jnp.asarray(vector).at[places].add(amounts, mode="promise_in_bounds")
    for i, amount in zip(places.ravel(), amounts.ravel(), strict=True):
        vector = lookup.add(vector, i, amount=amount)
    return vector
