"""Where a CPU must store a value, and not compute it again or copy a table for it."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental.xla_metadata import set_xla_metadata

from advjax.engine.program import Body, Op, Program, Value
from advjax.engine.tables import READ, WRITE, Access

_WORTH_STORING = 5
"""A value that takes more operations than this is cheaper to store than to compute again."""


def is_in_place(op: Op) -> bool:
    return op.primitive is WRITE or isinstance(op.params.get("jaxpr"), Body)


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

    ordered = _reading_first(program)
    return lambda *arguments: ordered(*arguments, finish=finish)


def _reading_first(program: Program) -> Program:
    """Make each write wait for the earlier reads of its table, or XLA copies the table for them."""
    reads: defaultdict[Value, list[Value]] = defaultdict(list)
    ops = []
    for op in program.ops:
        if op.primitive is READ:
            reads[op.inputs[0]] += op.outputs
        elif is_in_place(op):
            # A write waits through its value, and a loop through a number that it carries.
            gate = max(
                i for i, v in enumerate(op.inputs) if not v.shape and isinstance(v.dtype, np.dtype)
            )
            inputs, waited = list(op.inputs), Value.like(op.inputs[gate])
            earlier = [read for table in inputs for read in reads[table]]
            ops.append(Op(_AFTER, {}, (inputs[gate], *earlier), (waited,)))
            inputs[gate] = waited
            op = op._replace(inputs=tuple(inputs))
            if body := op.params.get("jaxpr"):
                hinted = Body(body.program, computing_once(body.program))
                op = op._replace(params=op.params | {"jaxpr": hinted})
        ops.append(op)
    return program._replace(ops=ops)


_identity = jax.jit(jax.lax.optimization_barrier)


def barrier(value: jax.Array) -> jax.Array:
    # JAX 0.10 drops a plain barrier before it fuses, but never looks inside this call.
    return set_xla_metadata(_identity(value), inlineable="false")


@jax.jit
def _first(*values: jax.Array) -> jax.Array:
    return jax.lax.optimization_barrier(values)[0]


_AFTER: Any = Access("after", lambda *values: set_xla_metadata(_first(*values), inlineable="false"))
