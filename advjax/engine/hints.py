"""What advjax tells the compiler, with `barriers`. None of it changes a result."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.xla_metadata import set_xla_metadata

from advjax.engine.barriers import barrier, is_in_place
from advjax.engine.program import Program
from advjax.engine.scalars import ELEMENTWISE, MOVES, REDUCTIONS

_GPU_KERNEL_OPS = 2400
"""XLA takes about 5 s to compile a GPU kernel this long, and four times that for twice as long."""

_LONG_STEP = 800
"""Past this many operations, full optimisation adds a quarter to compiling and saves nothing."""

_LONG_GROUNDWORK = 250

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


def starting_options(platform: str, is_light: bool, groundwork: Program) -> dict[str, Any]:
    """Long groundwork, such as a Riccati equation, takes longer to compile than to run."""
    is_long = platform == "cpu" and len(groundwork.ops) > _LONG_GROUNDWORK
    options = compiler_options(platform, is_light)
    return options | {"xla_backend_optimization_level": 0} if is_long else options


def gpu_unroll(step: Program) -> int:
    """How many steps go in one pass of a GPU's loop. XLA fuses them into one kernel."""
    return 2 ** int(math.log2(min(max(_GPU_KERNEL_OPS / (len(step.ops) + 1), 1), 32)))


def apart(values: Any) -> Any:
    """Keep all the work that makes `values` before, and apart from, the work that uses them."""
    return jax.lax.optimization_barrier(values)


def is_light(program: Program) -> bool:
    """Whether `program` is plain arithmetic on few numbers, with no call into a library."""
    return all(
        op.primitive.name in _INLINABLE
        and (is_in_place(op) or all(value.nbytes <= 1024 for value in op.outputs))
        and all(value.nbytes for value in op.inputs)
        and all(map(is_light, op.bodies()))
        for op in program.ops
    )


def as_one_kernel(work: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `work(tile, ...)` to one CPU function, or XLA dispatches each part of each step.

    `work` must return something that depends on `tile`, and the caller must use it.
    """

    def reading_all(tile: jax.Array, *arguments: Any) -> Any:
        # JAX 0.10 aborts if a kernel has an argument that it never reads.
        firsts = [leaf.ravel()[0].astype(tile.dtype) for leaf in jax.tree.leaves(arguments)]
        never = tile == 2**62
        return work(barrier(jnp.where(never, sum(firsts), tile)), *arguments)

    def call(*arguments: Any) -> Any:
        if not all(x.size and isinstance(x.dtype, np.dtype) for x in jax.tree.leaves(arguments)):
            return work(*arguments)  # There is no element of these to read.
        result = jax.jit(reading_all)(*arguments)
        return set_xla_metadata(result, xla_cpu_small_call="true", inlineable="false")

    return call
