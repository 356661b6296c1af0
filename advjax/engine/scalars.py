"""Rewrites arithmetic on small arrays as arithmetic on their elements.

Under `vmap`, a scalar becomes a contiguous vector over learners, which fills the processor's
vector registers. A weight vector of 3 becomes a [learners, 3] array, which does not. After this
pass, code written with vectors, matrices and keys runs as if written with scalars. An operation
with no rule here is left as it is.
"""

import functools
import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from advjax.engine import lookups, streams
from advjax.engine.fixed_indices import DATA_OPERANDS, sources
from advjax.engine.program import Body, Builder, Op, Program, Value

MOST_ELEMENTS = 36
"""Past this, compiling an array element by element takes longer than it saves."""

ELEMENTWISE = frozenset(
    """abs acos acosh add add_any and asin asinh atan atan2 atanh bitcast_convert_type cbrt ceil
    clamp convert_element_type copy cos cosh div eq erf erf_inv erfc exp exp2 expm1 floor ge gt
    integer_pow is_finite le log log1p logistic lt max min mul ne neg nextafter not or pow rem
    round rsqrt select_n shift_left shift_right_arithmetic shift_right_logical sign sin sinh sqrt
    square stop_gradient sub tan tanh xor""".split()  # noqa: SIM905
)

REDUCTIONS = {
    "reduce_sum": lax.add,
    "reduce_prod": lax.mul,
    "reduce_max": lax.max,
    "reduce_min": lax.min,
    "reduce_and": lax.bitwise_and,
    "reduce_or": lax.bitwise_or,
}


def _broadcast(x: np.ndarray, *, shape: Any, broadcast_dimensions: Any, **_: Any) -> np.ndarray:
    new_axes = tuple(axis for axis in range(len(shape)) if axis not in broadcast_dimensions)
    return np.broadcast_to(np.expand_dims(x, new_axes), shape)


def _slice(x: Any, *, start_indices: Any, limit_indices: Any, strides: Any) -> np.ndarray:
    return x[*map(slice, start_indices, limit_indices, strides or [1] * x.ndim), ...]


# Operations that only move elements about, as NumPy does them.
MOVES: dict[str, Callable[..., Any]] = {
    "broadcast_in_dim": _broadcast,
    "concatenate": lambda *xs, dimension: np.concatenate(xs, dimension),
    "reshape": lambda x, new_sizes, dimensions, **_: x.transpose(
        dimensions or range(x.ndim)
    ).reshape(new_sizes),
    "rev": lambda x, dimensions: np.flip(x, dimensions),
    "slice": _slice,
    "split": lambda x, sizes, axis: np.split(x, np.cumsum(sizes)[:-1], axis),
    "squeeze": lambda x, dimensions: x.squeeze(dimensions),
    "stack": lambda *xs, axis: np.stack(xs, axis),
    "transpose": lambda x, permutation: x.transpose(permutation),
    "unstack": lambda x, axis: list(np.moveaxis(x, axis, 0)),
}


class Scalariser:
    """Rebuilds `program`, splitting the small arrays that depend on its `varying` inputs.

    A value may be known whole, as an object array of its elements, or both. The elements of an
    array of keys are the keys' words.
    """

    def __init__(
        self, program: Program, varying: Collection[Value], most: int = MOST_ELEMENTS
    ) -> None:
        self.builder = Builder()
        self._wholes = {value: value for value in program.inputs}
        self._sources: dict[tuple[Value, ...], Any] = {}
        self._elements: dict[Value, np.ndarray] = {}
        self._program = program
        self._most = most
        # Work on constants alone is split too: it then folds away, element by element.
        self._varying = program.downstream(varying)
        self._settled = program.downstream(program.inputs) - self._varying

    def can_split(self, op: Op) -> bool:
        is_joining = op.primitive.name == "concatenate"  # which may be given empty arrays
        values = (*(v for v in op.inputs if v.nbytes or not is_joining), *op.outputs)
        return (
            not self._settled.intersection(op.outputs)
            and all(0 < math.prod(value.shape) <= self._most for value in values)
            and all(isinstance(v.dtype, np.dtype) or streams.is_stream(v.dtype) for v in values)
            and self._rule(op) is not None
        )

    def split_input(self, value: Value) -> list[Value]:
        """New inputs, one for each element, to take the place of `value`."""
        del self._wholes[value]
        dtype = np.dtype(np.uint64) if streams.is_stream(value.dtype) else value.dtype
        scalars = [Value((), dtype) for _ in range(math.prod(value.shape))]
        self._elements[value] = np.array(scalars).reshape(value.shape)
        return scalars

    def rebuild(self) -> None:
        for op in self._program.ops:
            if self.can_split(op):
                results = self._rule(op)(*map(self.elements, op.inputs), **op.params)
                results = results if isinstance(results, list) else [results]
                self._elements.update(zip(op.outputs, map(np.asarray, results), strict=True))
            elif (axes := lookups.indexed_axes(op)) and self._varying.intersection(op.outputs):
                self._look_up(op, axes)
            else:
                op = _with_scalar_body(op) if lookups.is_loop_of_writes(op) else op
                results = self.builder.add(op._replace(inputs=tuple(map(self.whole, op.inputs))))
                self._wholes.update(zip(op.outputs, results, strict=True))

    def whole(self, value: Value) -> Value:
        if value.constant is not None:
            return value
        if value not in self._wholes:
            scalars = self._elements[value].flat
            whole = self._call(join, *scalars, shape=value.shape) if value.shape else scalars[0]
            is_key = streams.is_stream(value.dtype)
            self._wholes[value] = self._call(streams.to_key, whole) if is_key else whole
        return self._wholes[value]

    def elements(self, value: Value) -> np.ndarray:
        if not value.nbytes:
            return np.empty(value.shape, object)
        if value not in self._elements:
            whole = self.whole(value)
            if streams.is_stream(value.dtype):
                whole = self._call(streams.to_word, whole)
            if whole.constant is not None:
                scalars = list(map(self.builder.constant, np.asarray(whole.constant).flat))
            else:
                scalars = self.builder.call(separate, whole) if value.shape else [whole]
            self._elements[value] = np.array(scalars).reshape(value.shape)
        return self._elements[value]

    def _look_up(self, op: Op, axes: int) -> None:
        table, first, *rest = op.inputs
        if op.primitive.name == "dynamic_slice":
            index, rest = list(map(self.whole, op.inputs[1 : 1 + axes])), []
        elif len(first.shape) == 1:
            index = list(self.elements(first))
        else:
            index = self.builder.call(lookups.columns, self.whole(first))
        entries = self.whole(rest[0]) if rest else None
        result = lookups.restate(self.builder, op, self.whole(table), index, entries)
        self._wholes[op.outputs[0]] = result

    def _rule(self, op: Op) -> Any:
        name = op.primitive.name
        if name in MOVES:
            return MOVES[name]
        if name in REDUCTIONS:
            return lambda x, axes, **_: self._reduce(REDUCTIONS[name], x, axes)
        if name in DATA_OPERANDS:
            if op.outputs not in self._sources:
                self._sources[op.outputs] = sources(op, self._program)
            is_fixed = self._sources[op.outputs] is not None
            return functools.partial(self._rearrange, op) if is_fixed else None
        if len(op.outputs) != 1:
            return None
        (output,) = op.outputs
        if name in ELEMENTWISE and not streams.is_stream(output.dtype):
            same_rank = len(output.shape) == max(len(value.shape) for value in op.inputs)
            narrows = len(op.inputs) == 1 and op.inputs[0].shape != output.shape  # a bitcast can
            return functools.partial(self._elementwise, op) if same_rank and not narrows else None
        if name == "dot_general" and all(value.dtype == output.dtype for value in op.inputs):
            return self._dot
        if name == "cumsum" and not op.params["reverse"]:
            return lambda x, axis, **_: np.frompyfunc(
                functools.partial(self._call, lax.add), 2, 1
            ).accumulate(x, axis)
        if name == "iota":
            return lambda shape, dimension, **_: self._constants(
                np.indices(shape)[dimension].astype(output.dtype)
            )
        if op.inputs and streams.is_stream(op.inputs[0].dtype) and not op.inputs[0].shape:
            counter = np.arange(min(math.prod(output.shape), MOST_ELEMENTS), dtype=np.uint64)
            return {
                "random_fold_in": lambda word, data: self._map(streams.fold_word, word, data),
                "random_split": lambda word, shape, **_: self._map(
                    streams.child, word, self._constants(streams.split_salt(counter).reshape(shape))
                ),
                "random_bits": lambda word, shape, bit_width, **_: self._map(
                    streams.draw_bits,
                    word,
                    self._constants(counter.reshape(shape)),
                    width=bit_width,
                ),
            }.get(name)
        return None

    def _call(self, function: Callable[..., Any], *inputs: Value, **static: Any) -> Value:
        return self.builder.call(function, *inputs, **static)[0]

    def _map(self, function: Callable[..., Any], *arrays: np.ndarray, **static: Any) -> Any:
        return _each(functools.partial(self._call, function, **static), *arrays)

    def _constants(self, array: np.ndarray) -> np.ndarray:
        return np.array(list(map(self.builder.constant, array.flat))).reshape(array.shape)

    def _elementwise(self, op: Op, *arrays: np.ndarray, **_: Any) -> Any:
        def apply(*inputs: Value) -> Value:
            scalar = Value((), op.outputs[0].dtype)
            if op.primitive.name in ("max", "min"):
                x, limit = sorted(inputs, key=lambda value: value.constant is not None)
                if limit.constant is not None and not np.isnan(limit.constant):
                    return self._call(_limit, x, limit, is_floor=op.primitive.name == "max")
            return self.builder.add(op._replace(inputs=inputs, outputs=(scalar,)))[0]

        return _each(apply, *arrays)

    def _rearrange(self, op: Op, *arrays: np.ndarray, **_: Any) -> Any:
        data = np.concatenate([arrays[i].ravel() for i in DATA_OPERANDS[op.primitive.name]])
        placed = data[self._sources[op.outputs]]
        if op.primitive.name != "scatter-add":
            return placed

        def add(old: Value, new: Value, source: int) -> Value:
            return old if source < arrays[0].size else self._call(lax.add, old, new)

        return _each(add, arrays[0], placed, self._sources[op.outputs])

    def _reduce(self, combine: Callable[..., Any], x: np.ndarray, axes: Sequence[int]) -> Any:
        x = np.moveaxis(x, axes, range(len(axes)))
        rows = x.reshape(-1, *x.shape[len(axes) :])
        return functools.reduce(functools.partial(self._map, combine), rows)

    def _dot(self, x: np.ndarray, y: np.ndarray, *, dimension_numbers: Any, **_: Any) -> Any:
        (x_summed, y_summed), (x_batch, y_batch) = dimension_numbers
        leading = len(x_summed) + len(x_batch)
        x = np.moveaxis(x, (*x_summed, *x_batch), range(leading))
        y = np.moveaxis(y, (*y_summed, *y_batch), range(leading))
        x_free, y_free = x.ndim - leading, y.ndim - leading
        x = x.reshape(*x.shape, *[1] * y_free)
        y = y.reshape(*y.shape[:leading], *[1] * x_free, *y.shape[leading:])
        return self._reduce(lax.add, self._map(lax.mul, x, y), range(len(x_summed)))


def _with_scalar_body(op: Op) -> Op:
    (body,) = op.bodies()
    scalariser = Scalariser(body, body.inputs)
    scalariser.rebuild()
    outputs = list(map(scalariser.whole, body.outputs))
    program = Program(body.inputs, scalariser.builder.ops, outputs).only(outputs, effects=True)
    return op._replace(params=op.params | {"jaxpr": Body(program, program)})


def _each(function: Callable[..., Value], *arrays: Any) -> np.ndarray:
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays))


def _limit(x: Any, limit: Any, is_floor: bool) -> Any:
    """One instruction. `max` and `min` take three, to let a NaN through from either side."""
    return lax.select(x < limit if is_floor else x > limit, limit, x)


def join(*scalars: Any, shape: tuple[int, ...]) -> Any:
    return jnp.stack(scalars).reshape(shape)


def separate(array: Any) -> list[Any]:
    flat = array.reshape(-1)
    return [lax.index_in_dim(flat, index, keepdims=False) for index in range(flat.size)]
