"""Where indexing by constants puts each element, as in `w.at[2].set(...)` or `x[[0, 2]]`."""

import math
from typing import Any

import jax
import numpy as np

from advjax.engine.program import Op, Program

DATA_OPERANDS = {
    "dynamic_slice": (0,),
    "dynamic_update_slice": (0, 1),
    "gather": (0,),
    "pad": (0, 1),
    "scatter": (0, 2),
    "scatter-add": (0, 2),
}
"""For each operation, which of its operands hold data. The others are indices."""


def applies_function(op: Op) -> bool:
    """Whether `op` is `x.at[i].apply(f)`, which goes by the same name as `x.at[i].set(y)`."""
    return op.primitive.name == "scatter" and op.params["update_jaxpr"] is not None


def sources(op: Op, program: Program) -> np.ndarray | None:
    """For each element of `op`'s result, its position in the data operands laid end to end.

    The operation is run on those positions to find out. None if its indices are not constants, or
    if they fall outside the array or on each other.
    """
    name, data = op.primitive.name, DATA_OPERANDS[op.primitive.name]
    indices = program.only([value for i, value in enumerate(op.inputs) if i not in data])
    if applies_function(op) or indices.downstream(program.inputs).intersection(indices.outputs):
        return None
    operands: dict[int, Any] = {}
    count = 0
    for i in data:
        size = math.prod(op.inputs[i].shape)
        operands[i] = np.arange(count, count + size, dtype=np.int32).reshape(op.inputs[i].shape)
        count += size

    def place() -> jax.Array:
        found = iter(indices._replace(inputs=())())
        inputs = [operands[i] if i in data else next(found) for i in range(len(op.inputs))]
        if name.startswith("scatter"):
            array, where, updates = inputs
            numbers, mode = op.params["dimension_numbers"], op.params["mode"]
            return jax.lax.scatter(array, where, updates, numbers, mode=mode)
        outside = {"fill_value": -1} if name == "gather" else {}
        return op.primitive.bind(*inputs, **op.params | outside)

    placed = np.asarray(jax.jit(place)())
    is_lost = name.startswith("scatter") and not np.isin(operands[2], placed).all()
    return None if is_lost or (placed < 0).any() else placed
