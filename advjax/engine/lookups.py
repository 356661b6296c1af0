"""Recognises the ways in which JAX writes a lookup, and restates each as `tables` accesses."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from advjax.engine.fixed_indices import applies_function
from advjax.engine.program import Builder, Op, Value
from advjax.engine.tables import ADD, READ, WRITE

_MOST_ENTRIES = 128
_Mode = lax.GatherScatterMode


def indexed_axes(op: Op) -> int:
    """If `op` reads, sets or adds to a few entries of `table[i, j, ...]`, how many indices it has.

    Otherwise 0.
    """
    name, params = op.primitive.name, op.params
    if name not in ("dynamic_slice", "gather", "scatter", "scatter-add") or applies_function(op):
        return 0
    table, entries = op.inputs[0], op.inputs[2] if name.startswith("scatter") else op.outputs[0]
    if not (isinstance(table.dtype, np.dtype) and 0 < math.prod(table.shape) < 2**31):
        return 0
    if not 0 < math.prod(entries.shape) <= _MOST_ENTRIES:
        return 0
    if name == "dynamic_slice":
        axes = range(1, len(table.shape) + 1)
        return next((k for k in axes if entries.shape == (1,) * k + table.shape[k:]), 0)

    (*places, k), numbers = op.inputs[1].shape, params["dimension_numbers"]
    if numbers.operand_batching_dims:
        return 0
    if name == "gather":
        is_rows = tuple(params["slice_sizes"]) == (1,) * k + table.shape[k:]
        is_in_order = min(numbers.offset_dims, default=len(places)) == len(places)
        clamps = params["mode"] in (_Mode.PROMISE_IN_BOUNDS, _Mode.CLIP)
        is_plain = is_rows and is_in_order and clamps
        return k * (is_plain and tuple(numbers.start_index_map) == tuple(range(k)))
    is_single = math.prod(places) == math.prod(entries.shape) and k == len(table.shape)
    is_plain = is_single and (name == "scatter-add" or not places) and table.dtype.kind != "c"
    return k * (is_plain and tuple(numbers.scatter_dims_to_operand_dims) == tuple(range(k)))


def is_loop_of_writes(op: Op) -> bool:
    inner = op.bodies()[0].ops if op.primitive.name == "scan" else []
    return any(
        (each.primitive.name.startswith("scatter") and indexed_axes(each))
        or is_loop_of_writes(each)
        for each in inner
    )


def restate(
    builder: Builder, op: Op, table: Value, index: Sequence[Value], entries: Value | None
) -> Value:
    """Add what `op` does to `builder`. `index` has one value for each indexed axis."""

    def call(function: Any, *inputs: Value, **static: Any) -> Value:
        return builder.call(function, *inputs, **static)[0]

    def access(kind: Any, shape: tuple[int, ...], *inputs: Value, **params: Any) -> Value:
        result = Value(shape, table.dtype)
        return builder.add(Op(kind, params, (table, place, *inputs), (result,)))[0]

    place, row = call(_position, *index, shape=table.shape), table.shape[len(index) :]
    read = functools.partial(access, READ, place.shape + row, row=row)
    if entries is None:
        return call(jnp.reshape, read(), shape=op.outputs[0].shape)

    entries = call(jnp.reshape, entries, shape=place.shape)
    is_at_once = bool(place.shape)  # Places may repeat, so each sum must see the one before.
    if op.primitive.name == "scatter-add" and not is_at_once:
        entries = call(jnp.add, read(), entries)
    if op.params["mode"] == _Mode.FILL_OR_DROP:
        unchanged = call(jnp.zeros_like, entries) if is_at_once else read()
        entries = call(lax.select, call(_is_inside, *index, shape=table.shape), entries, unchanged)
    return access(ADD if is_at_once else WRITE, table.shape, entries)


def _position(*index: Any, shape: tuple[int, ...]) -> Any:
    """The number of `table[index]`, counting rows or elements through the whole table.

    An index out of range is clamped, as JAX does it, so it never reaches another learner's table.
    """
    clamped = [
        jnp.clip(each, 0, min(size - 1, np.iinfo(each.dtype).max)).astype(np.uint32)
        for each, size in zip(index, shape, strict=False)
    ]
    place = clamped[0]
    for each, size in zip(clamped[1:], shape[1:], strict=False):
        place = place * np.uint32(size) + each
    return place


def _is_inside(*index: Any, shape: tuple[int, ...]) -> Any:
    inside = (each.astype(np.uint64) < size for each, size in zip(index, shape, strict=True))
    return functools.reduce(lax.bitwise_and, inside)


def columns(index: Any) -> list[Any]:
    """An array of indices as one flat array for each axis of the table."""
    return list(index.reshape(-1, index.shape[-1]).T)
