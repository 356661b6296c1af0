"""Reading and changing a few entries of a long vector, at a cost that ignores its length."""

import jax
import jax.numpy as jnp

from advjax.core import lookup

_MOST_PLACES, _LONGEST = 24, 2048


def read(vector: jax.Array, places: jax.Array) -> jax.Array:
    if not _is_unrolled(vector, places):
        return jnp.asarray(vector).at[places].get(mode="promise_in_bounds")
    return jnp.stack([lookup.take(vector, i) for i in places.ravel()]).reshape(places.shape)


def add(vector: jax.Array, places: jax.Array, amounts: jax.Array) -> jax.Array:
    amounts = amounts.astype(vector.dtype)
    if not _is_unrolled(vector, places):
        return jnp.asarray(vector).at[places].add(amounts, mode="promise_in_bounds")
    for i, amount in zip(places.ravel(), amounts.ravel(), strict=True):
        vector = lookup.add(vector, i, amount=amount)
    return vector


def _is_unrolled(vector: jax.Array, places: jax.Array) -> bool:
    """Single lookups are faster, but each is compiled apart, and a chain slows with the length."""
    return places.size <= _MOST_PLACES and vector.size <= _LONGEST
