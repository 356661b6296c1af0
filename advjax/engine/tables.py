"""Reads and writes of single entries, in a tile's tables.

`vmap` turns an ordinary lookup into a gather with a [learners, rank] array of indices, which does
not vectorise, and a write into a scatter, which XLA dispatches apart from the rest of the step.
Here a tile's tables are one flat array, and each learner has one position in it.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import lax

from advjax.core.lookup import IN_RANGE


class Access(NamedTuple):
    """Stands where an `Op` has its primitive."""

    name: str
    bind: Callable[..., Any]
    multiple_results: bool = False


def _joined(tables: jax.Array, place: jax.Array, row: tuple[int, ...]) -> tuple[Any, Any]:
    """A tile's tables end to end, and each learner's place in that."""
    rows = tables.reshape(-1, *row)
    kind = np.uint32 if len(rows) < 2**31 else np.uint64
    starts = np.arange(0, len(rows), len(rows) // len(tables), dtype=kind)
    return rows, place + starts.reshape(-1, *[1] * (place.ndim - 1))


def _take(rows: jax.Array, place: jax.Array) -> jax.Array:
    numbers = lax.GatherDimensionNumbers(
        tuple(range(place.ndim, place.ndim + rows.ndim - 1)), (0,), (0,)
    )
    return lax.gather(rows, place[..., None], numbers, (1, *rows.shape[1:]), mode=IN_RANGE)


def _read(table: jax.Array, place: jax.Array, *, row: tuple[int, ...]) -> jax.Array:
    def read_each(lanes: int, batched: list[bool], table: jax.Array, place: jax.Array) -> Any:
        if batched[0]:
            place = place if batched[1] else lax.broadcast(place, [lanes])
            return _take(*_joined(table, place, row)), True
        return _take(table.reshape(-1, *row), place), True

    read = jax.custom_batching.custom_vmap(lambda table, i: _take(table.reshape(-1, *row), i))
    read.def_vmap(read_each)
    return read(table, place)


def _change(table: jax.Array, place: jax.Array, value: jax.Array, *, adds: bool) -> jax.Array:
    def change(tables: jax.Array, places: jax.Array, values: jax.Array) -> jax.Array:
        flat, places = _joined(tables, places, ())
        ways = {"cpu": _in_turn, "default": _at_once}
        ways = {name: functools.partial(way, adds=adds) for name, way in ways.items()}
        changed = lax.platform_dependent(flat, places.ravel(), values.ravel(), **ways)
        return changed.reshape(tables.shape)

    def change_each(lanes: int, batched: list[bool], *arguments: jax.Array) -> Any:
        pairs = zip(arguments, batched, strict=True)
        return change(*(x if is_each else lax.broadcast(x, [lanes]) for x, is_each in pairs)), True

    change_one = jax.custom_batching.custom_vmap(lambda *own: change(*(x[None] for x in own))[0])
    change_one.def_vmap(change_each)
    return change_one(table, place, value)


def _in_turn(flat: jax.Array, place: jax.Array, value: jax.Array, adds: bool) -> jax.Array:
    def one(array: jax.Array, index: jax.Array) -> jax.Array:
        return lax.dynamic_slice_in_dim(array, index, 1, allow_negative_indices=False)

    def write(index: jax.Array, flat: jax.Array) -> jax.Array:
        at, new = one(place, index)[0], one(value, index)
        new = new + one(flat, at) if adds else new
        return lax.dynamic_update_slice(flat, new, [at], allow_negative_indices=False)

    return lax.fori_loop(np.uint64(0), np.uint64(len(place)), write, flat)


def _at_once(flat: jax.Array, place: jax.Array, value: jax.Array, adds: bool) -> jax.Array:
    if adds:
        return flat.at[place].add(value, mode=IN_RANGE)
    return flat.at[place].set(value, mode=IN_RANGE, indices_are_sorted=True, unique_indices=True)


READ = Access("read", _read)
"""(table, places) -> the row or element at each place."""
WRITE = Access("write", functools.partial(_change, adds=False))
"""(table, one place, value) -> the table."""
ADD = Access("write", functools.partial(_change, adds=True))
"""(table, places, amounts) -> the table."""
