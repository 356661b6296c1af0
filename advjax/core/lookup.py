"""Reading and writing entries of tables, and picking among them, in constant time."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from advjax.core.arrays import Real

# Indices come from spaces, so they are in range. A write that promises this needs no check.
IN_RANGE: Any = lax.GatherScatterMode.PROMISE_IN_BOUNDS


def take(table: Any, *index: Any) -> jax.Array:
    """`table[index]`, for scalar indices."""
    table, indexed = jnp.asarray(table), tuple(range(len(index)))
    rest = table.shape[len(index) :]
    numbers = lax.GatherDimensionNumbers(tuple(range(len(rest))), indexed, indexed)
    return lax.gather(table, _joined(index), numbers, (1,) * len(index) + rest, mode=IN_RANGE)


def put(table: Any, *index: Any, value: Real) -> jax.Array:
    """`table` with one entry changed."""
    table, indexed = jnp.asarray(table), tuple(range(len(index)))
    numbers = lax.ScatterDimensionNumbers((), indexed, indexed)
    value = jnp.astype(value, table.dtype)
    return lax.scatter(table, _joined(index), value, numbers, unique_indices=True, mode=IN_RANGE)


def add(table: Any, *index: Any, amount: Real) -> jax.Array:
    return put(table, *index, value=take(table, *index) + amount)


def below(count: Any, key: jax.Array) -> jax.Array:
    """A uniformly random whole number from 0 to `count` − 1."""
    # One draw and a product, where `randint` takes two draws and three remainders.
    drawn = (jax.random.uniform(key) * count).astype(jnp.result_type(count, jnp.int32))
    return jnp.minimum(drawn, count - 1)


def pick(weights: jax.Array, key: jax.Array) -> jax.Array:
    """A random position, with a chance in proportion to its weight. A mask will do."""
    if len(weights) == 1:
        return jnp.zeros((), jnp.int32)
    is_real = jnp.issubdtype(weights.dtype, jnp.floating)
    totals = jnp.cumsum(weights, dtype=jnp.int32 if weights.dtype == bool else None)
    total = totals[-1]
    mark = jax.random.uniform(key, dtype=total.dtype) * total if is_real else below(total, key)
    return jnp.sum(totals[:-1] <= mark, dtype=jnp.int32)


def pack(state: Any, ends: Any) -> Any:
    """A next state, and whether the episode ended there, as one number."""
    return 2 * state + ends


def unpack(destination: Any) -> tuple[Any, Any]:
    return destination >> 1, destination & 1 == 1


def _joined(index: tuple[Any, ...]) -> jax.Array:
    return jnp.stack([jnp.asarray(each, jnp.int32) for each in index])
