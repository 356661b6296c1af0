"""Rewrites lookups in large arrays as reads and writes of single elements.

`vmap` turns an ordinary lookup into a gather with a [learners, rank] array of indices, which does
not vectorise, and a write into a scatter, which XLA dispatches apart from the rest of the step.
Here a tile's tables are one flat array, and each learner has one position in it.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import lax

from advjax.core.lookup import IN_RANGE
from advjax.engine.program import Op


class Access(NamedTuple):
    """Stands where an `Op` has its primitive."""

    name: str
    bind: Callable[..., Any]
    multiple_results: bool = False


def is_lookup(op: Op) -> bool:
    """Whether `op` is `table[i, j]` or `table.at[i, j].set(...)`, and promised in range."""
    name = op.primitive.name
    if name not in ("gather", "scatter"):
        return False
    table, index, numbers = *op.inputs[:2], op.params["dimension_numbers"]
    if len(index.shape) != 1 or op.params["mode"] != IN_RANGE:
        return False
    if name == "gather":
        indexed, window = numbers.start_index_map, op.outputs[0].shape
    else:
        indexed, window = numbers.scatter_dims_to_operand_dims, op.inputs[2].shape
    return (
        isinstance(table.dtype, np.dtype)
        and tuple(indexed) == tuple(range(len(indexed)))
        and window == table.shape[len(indexed) :]
        and math.prod(table.shape) < 2**31
    )


def is_loop_of_writes(op: Op) -> bool:
    inner = op.bodies()[0].ops if op.primitive.name == "scan" else []
    return any(
        (each.primitive.name == "scatter" and is_lookup(each)) or is_loop_of_writes(each)
        for each in inner
    )


def position(*index: Any, shape: tuple[int, ...]) -> Any:
    """The number of `table[index]`, counting rows or elements through the whole table."""
    place = index[0].astype(np.uint32)  # XLA clamps an unsigned index at one end only
    for each, size in zip(index[1:], shape[1:], strict=False):
        place = place * np.uint32(size) + each.astype(np.uint32)
    return place


def _joined(tables: jax.Array, place: jax.Array, row: tuple[int, ...]) -> tuple[Any, Any]:
    """A tile's tables end to end, and each learner's place in that."""
    rows = tables.reshape(-1, *row)
    kind = np.uint32 if len(rows) < 2**31 else np.uint64
    return rows, place + np.arange(0, len(rows), len(rows) // len(tables), dtype=kind)


def _take(rows: jax.Array, place: jax.Array) -> jax.Array:
    numbers = lax.GatherDimensionNumbers(
        tuple(range(place.ndim, place.ndim + rows.ndim - 1)), (0,), (0,)
    )
    return lax.gather(rows, place[..., None], numbers, (1, *rows.shape[1:]), mode=IN_RANGE)


def _read(table: jax.Array, place: jax.Array, *, row: tuple[int, ...]) -> jax.Array:
    def read_each(_: int, batched: list[bool], table: jax.Array, place: jax.Array) -> Any:
        if batched[0]:
            return _take(*_joined(table, place, row)), True
        return _take(table.reshape(-1, *row), place), True

    read = jax.custom_batching.custom_vmap(lambda table, i: _take(table.reshape(-1, *row), i))
    read.def_vmap(read_each)
    return read(table, place)


@jax.custom_batching.custom_vmap
def _write(table: jax.Array, place: jax.Array, value: jax.Array) -> jax.Array:
    return lax.dynamic_update_index_in_dim(table.ravel(), value, place, 0).reshape(table.shape)


@_write.def_vmap
def _write_each(lanes: int, batched: list[bool], *arguments: jax.Array) -> Any:
    tables, place, value = (
        x if is_batched else lax.broadcast(x, [lanes])
        for x, is_batched in zip(arguments, batched, strict=True)
    )
    written = lax.platform_dependent(
        *_joined(tables, place, ()), value, cpu=_in_turn, default=_at_once
    )
    return written.reshape(tables.shape), True


def _in_turn(flat: jax.Array, place: jax.Array, value: jax.Array) -> jax.Array:
    def write(lane: jax.Array, flat: jax.Array) -> jax.Array:
        own = functools.partial(
            lax.dynamic_slice_in_dim, start_index=lane, slice_size=1, allow_negative_indices=False
        )
        return lax.dynamic_update_slice(
            flat, own(value), [own(place)[0]], allow_negative_indices=False
        )

    return lax.fori_loop(np.uint64(0), np.uint64(len(place)), write, flat)


def _at_once(flat: jax.Array, place: jax.Array, value: jax.Array) -> jax.Array:
    promises: dict[str, Any] = {"indices_are_sorted": True, "unique_indices": True}
    return flat.at[place].set(value, mode="promise_in_bounds", **promises)


READ, WRITE = Access("read", _read), Access("write", _write)
