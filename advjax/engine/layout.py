"""Whether a CPU should fill its vector registers across learners, or step them one at a time."""

import math
from collections.abc import Collection

import jax

from advjax.engine.program import Op, Program, Value
from advjax.engine.scalars import ELEMENTWISE, MOST_ELEMENTS

_WIDE_STEP = 256
"""Past this many operations on the elements of long arrays, those are most of a step's cost."""


def is_wide(step: Program, varying: Collection[Value]) -> bool:
    """Whether one learner's own arrays fill the registers, as a network's batches do."""
    differing = step.downstream(varying)
    arithmetic = (op for op in step.ops if op.primitive.name in {*ELEMENTWISE, "dot_general"})
    sizes = [math.prod(v.shape) for op in arithmetic for v in op.outputs if v in differing]
    return sum(size for size in sizes if size > MOST_ELEMENTS) >= _WIDE_STEP


def loops_unevenly(program: Program, varying: Collection[Value]) -> bool:
    """Whether learners may leave a loop at different times. Together, all wait for the last."""
    differing = program.downstream(varying)

    def is_uneven(loop: Op) -> bool:
        axes = tuple(0 if value in differing else None for value in loop.inputs)
        shapes = [
            jax.ShapeDtypeStruct((2,) * (axis == 0) + value.shape, value.dtype)
            for value, axis in zip(loop.inputs, axes, strict=True)
        ]
        mapped = jax.vmap(lambda *xs: loop.primitive.bind(*xs, **loop.params), axes, axis_size=2)
        equations = jax.make_jaxpr(mapped)(*shapes).eqns
        conditions = [
            each.params["cond_jaxpr"] for each in equations if "cond_jaxpr" in each.params
        ]
        return any(condition.out_avals[0].shape for condition in conditions)

    return any(is_uneven(op) for op in program.ops if op.primitive.name == "while")
