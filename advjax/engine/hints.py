"""Everything that advjax tells the compiler. None of it changes a result."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.xla_metadata import set_xla_metadata

from advjax.engine.program import Body, Op, Program, Value
from advjax.engine.scalars import ELEMENTWISE, MOVES, REDUCTIONS
from advjax.engine.tables import READ, WRITE, Access

_GPU_KERNEL_OPS = 2400
"""XLA takes about 5 s to compile a GPU kernel this long, and four times that for twice as long."""

_LONG_STEP = 800
"""Past this many operations, full optimisation adds a quarter to compiling and saves nothing."""

_WORTH_STORING = 5
"""A value that takes more operations than this is cheaper to store than to compute again."""

_INLINABLE = {
    *ELEMENTWISE,
    *MOVES,
    *REDUCTIONS,
    *("argmax", "argmin", "dynamic_slice", "gather", "iota", "jit", "scan", "while"),
    *("read", "write"),
    *("random_bits", "random_fold_in", "random_split", "random_unwrap", "random_wrap"),
}


def compiler_options(platform: str, is_light: bool, ops: int = 0) -> dict[str, Any]:
    if platform != "cpu":
        return {}
    options: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
    if is_light:
        # The engine already keeps every core busy, and a tile's sums are too short to need a tree.
        options["xla_disable_hlo_passes"] = "cpu-parallel-task-assigner,tree_reduction_rewriter"
    if ops > _LONG_STEP:
        options["xla_backend_optimization_level"] = 1
    return options


def gpu_unroll(step: Program) -> int:
    """How many steps go in one pass of a GPU's loop. XLA fuses them into one kernel."""
    return 2 ** int(math.log2(min(max(_GPU_KERNEL_OPS / (len(step.ops) + 1), 1), 32)))


def apart(values: Any) -> Any:
    """Keep the work that makes `values` and the work that uses them in separate GPU kernels."""
    return jax.lax.optimization_barrier(values)


def is_light(program: Program) -> bool:
    """Whether `program` is plain arithmetic on few numbers, with no call into a library."""
    return all(
        op.primitive.name in _INLINABLE
        and (_is_in_place(op) or all(value.nbytes <= 1024 for value in op.outputs))
        and all(value.nbytes for value in op.inputs)
        and all(map(is_light, op.bodies()))
        for op in program.ops
    )


def _is_in_place(op: Op) -> bool:
    return op.primitive is WRITE or isinstance(op.params.get("jaxpr"), Body)


def as_one_kernel(work: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `work(tile, ...)` to one CPU function, or XLA dispatches each part of each step.

    `work` must return something that depends on `tile`, and the caller must use it.
    """

    def reading_all(tile: jax.Array, *arguments: Any) -> Any:
        # JAX 0.10 aborts if a kernel has an argument that it never reads.
        firsts = [leaf.ravel()[0].astype(tile.dtype) for leaf in jax.tree.leaves(arguments)]
        never = tile == 2**62
        return work(_barrier(jnp.where(never, sum(firsts), tile)), *arguments)

    def call(*arguments: Any) -> Any:
        if not all(x.size and isinstance(x.dtype, np.dtype) for x in jax.tree.leaves(arguments)):
            return work(*arguments)  # There is no element of these to read.
        result = jax.jit(reading_all)(*arguments)
        return set_xla_metadata(result, xla_cpu_small_call="true", inlineable="false")

    return call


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
        if op.primitive is READ or _is_in_place(op):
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
        return _barrier(result) if value in stored else result

    ordered = _reading_first(program)
    return lambda *arguments: ordered(*arguments, finish=finish)


def _reading_first(program: Program) -> Program:
    """Make each write wait for the earlier reads of its table, or XLA copies the table for them."""
    reads: defaultdict[Value, list[Value]] = defaultdict(list)
    ops = []
    for op in program.ops:
        if op.primitive is READ:
            reads[op.inputs[0]] += op.outputs
        elif _is_in_place(op):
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


def _barrier(value: jax.Array) -> jax.Array:
    # JAX 0.10 drops a plain barrier before it fuses, but never looks inside this call.
    return set_xla_metadata(_identity(value), inlineable="false")


@jax.jit
def _first(*values: jax.Array) -> jax.Array:
    return jax.lax.optimization_barrier(values)[0]


_AFTER: Any = Access("after", lambda *values: set_xla_metadata(_first(*values), inlineable="false"))
