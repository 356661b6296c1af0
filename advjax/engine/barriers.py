"""Where a CPU must store a value, and not compute it again or copy a table for it."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.xla_metadata import set_xla_metadata

from advjax.engine.program import Body, Op, Program, Value
from advjax.engine.tables import ADD, READ, WRITE, Access

_WORTH_STORING = 5
"""A value that takes more operations than this is cheaper to store than to compute again."""


def is_in_place(op: Op) -> bool:
    return op.primitive in (WRITE, ADD) or isinstance(op.params.get("jaxpr"), Body)


def computing_once(program: Program) -> Callable[..., list[Any]]:
    """`program`, with a barrier after each costly scalar that several results need.

    On a CPU, XLA makes one loop over learners for each result, and copies into it all the work
    that leads there. Without barriers, it draws the numbers and finds the error once a weight.
    """
    needed_by: defaultdict[Value, set[Value]] = defaultdict(set)
    for output in program.outputs:
        needed_by[output].add(output)
    shared = set()
    for op in reversed(program.ops):
        results = set().union(*(needed_by[value] for value in op.outputs))
        if op.primitive is READ or is_in_place(op):
            # These loop over learners one by one, and would take the arithmetic before them along.
            shared.update(op.inputs)
            results = set(op.outputs)
        elif len(results) > 1:
            shared.update(op.outputs)
            results = set(op.outputs[:1])
        for value in op.inputs:
            needed_by[value] |= results

    cost: defaultdict[Value, int] = defaultdict(int)
    stored = set()
    for op in program.ops:
        for value in op.outputs:
            cost[value] = 1 + sum(cost[operand] for operand in set(op.inputs))
            is_costly = value in shared and cost[value] > _WORTH_STORING
            if (is_costly and not value.shape) or op.primitive is READ:
                stored.add(value)
                cost[value] = 0

    def finish(value: Value, result: Any) -> Any:
        return barrier(result) if value in stored else result

    ordered = _in_order(program)
    return lambda *arguments: ordered(*arguments, finish=finish)


def _in_order(program: Program) -> Program:
    """Make each access to a table wait for the one before.

    Otherwise XLA copies a table for a read that might come after a write. And it takes accesses to
    large tables for heavy work, which JAX 0.12 shares among threads at ten times the cost.
    """
    ops: list[Op] = []
    last: tuple[Value, ...] = ()
    for op in _writing_late(program.ops):
        if op.primitive is READ or is_in_place(op):
            # It waits through the smallest of its inputs: a place, a value or a loop's number.
            inputs = list(op.inputs)
            numbers = [i for i, value in enumerate(inputs) if isinstance(value.dtype, np.dtype)]
            gate = min(reversed(numbers), key=lambda i: math.prod(inputs[i].shape))
            if last:
                inputs[gate] = Value.like(inputs[gate])
                ops.append(Op(_AFTER, {}, (op.inputs[gate], *last), (inputs[gate],)))
            op, last = op._replace(inputs=tuple(inputs)), op.outputs[:1]
            if body := op.params.get("jaxpr"):
                hinted = Body(body.program, computing_once(body.program))
                op = op._replace(params=op.params | {"jaxpr": hinted})
        ops.append(op)
    return program._replace(ops=ops)


def _writing_late(ops: Sequence[Op]) -> list[Op]:
    """`ops`, with each write after all that can come before it, such as reads of the old table."""
    writes_behind: defaultdict[Value, int] = defaultdict(int)
    turns: list[tuple[int, bool, int]] = []
    for op in ops:
        behind = max((writes_behind[value] for value in op.inputs), default=0)
        writes_behind.update(dict.fromkeys(op.outputs, behind + is_in_place(op)))
        turns.append((behind, is_in_place(op), len(turns)))
    return [ops[index] for *_, index in sorted(turns)]


_identity = jax.jit(jax.lax.optimization_barrier)


def barrier(value: jax.Array) -> jax.Array:
    # JAX 0.10 drops a plain barrier before it fuses, but never looks inside this call.
    return set_xla_metadata(_identity(value), inlineable="false")


def after(value: Any, *earlier: jax.Array) -> jax.Array:
    """`value`, once the `earlier` ones have been computed.

    XLA cannot tell that a doubled number is even, so it keeps the order. LLVM can, so that is free.
    """
    for each in (array for array in earlier if array.size):
        never = (each.ravel()[0].astype(np.uint32) << 1 & 1).astype(bool)
        value = jnp.where(never, jnp.zeros_like(value), value)
    return value


_AFTER: Any = Access("after", after)
