"""Opens up `cond` and `switch`, so that the work inside them can be split into scalars too."""

from collections.abc import Collection

import jax

from advjax.engine.program import Builder, Program, Value


def without_branches(program: Program, varying: Collection[Value]) -> Program:
    """Where learners may choose differently, compute every branch and select, as `vmap` would."""
    builder, differing = Builder(), program.downstream(varying)
    renamed: dict[Value, Value] = {}
    is_changed = False
    for op in program.ops:
        inputs = [renamed.get(value, value) for value in op.inputs]
        if op.primitive.name == "cond" and op.inputs[0] in differing and not op.has_effects:
            branches = [builder.inline(branch, inputs[1:]) for branch in op.params["branches"]]
            cases = zip(*branches, strict=True)
            results = [builder.call(jax.lax.select_n, inputs[0], *each)[0] for each in cases]
            is_changed = True
        else:
            results = list(builder.add(op._replace(inputs=tuple(inputs))))
        renamed.update(zip(op.outputs, results, strict=True))
    opened = Program(program.inputs, builder.ops, [renamed.get(v, v) for v in program.outputs])
    return without_branches(opened, varying) if is_changed else program  # Branches may nest.
