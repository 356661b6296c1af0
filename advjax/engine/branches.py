"""Opens up `cond` and `switch`, so that the work inside them can be split into scalars too."""

from collections.abc import Collection, Sequence

import jax

from advjax.engine.program import Builder, Op, Program, Value


def without_branches(program: Program, varying: Collection[Value]) -> Program:
    """Where learners may choose differently, compute every branch and select, as `vmap` would."""
    builder, differing = Builder(), program.downstream(varying)
    choices = {
        op.outputs
        for op in program.ops
        if op.primitive.name == "cond" and op.inputs[0] in differing and not op.has_effects
    }
    if not choices:
        return program

    def add(op: Op) -> Sequence[Value]:
        if op.outputs not in choices:
            return builder.add(op)
        index, *operands = op.inputs
        branches = [builder.inline(branch, operands) for branch in op.params["branches"]]
        cases = zip(*branches, strict=True)
        return [builder.call(jax.lax.select_n, index, *each)[0] for each in cases]

    return without_branches(program.rebuilt(builder, add), varying)  # Branches may nest.
