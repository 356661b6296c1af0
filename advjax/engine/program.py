"""A traced function as a flat list of operations, which the engine can cut up and rearrange."""

import dataclasses
import functools
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Literal

# Calls to look through, and where each keeps its body. Derivatives are already taken by now.
_CALLS = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr", "custom_vjp_call": "call_jaxpr"}


@dataclasses.dataclass(eq=False, slots=True)
class Value:
    shape: tuple[int, ...]
    dtype: Any
    constant: Any = None

    @classmethod
    def like(cls, array: Any) -> "Value":
        return cls(array.shape, array.dtype)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


class Op(NamedTuple):
    primitive: Any
    """A JAX primitive, or a `tables.Access`."""
    params: dict[str, Any]
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    has_effects: bool = False

    def bodies(self) -> list["Program"]:
        """The programs inside a loop or a branch."""
        params = [*self.params.values(), *self.params.get("branches", ())]
        rewritten = [param.program for param in params if isinstance(param, Body)]
        return rewritten or [flatten(param) for param in params if isinstance(param, ClosedJaxpr)]


@dataclasses.dataclass(eq=False, frozen=True)
class Body:
    """The body of a `scan`, once the engine has rewritten it."""

    program: "Program"
    function: Any
    """What evaluates `program`, perhaps with hints."""

    def traced(self) -> Any:
        inputs = (jax.ShapeDtypeStruct(value.shape, value.dtype) for value in self.program.inputs)
        return jax.make_jaxpr(lambda *arguments: self.function(*arguments))(*inputs)


class Program(NamedTuple):
    inputs: Sequence[Value]
    ops: Sequence[Op]
    outputs: Sequence[Value]

    def __call__(
        self, *arguments: Any, finish: Callable[[Value, Any], Any] | None = None
    ) -> list[Any]:
        """Evaluate with JAX. `finish` may replace each result as it is made."""
        known = dict(zip(self.inputs, arguments, strict=True))
        for op in self.ops:
            params = {k: p.traced() if isinstance(p, Body) else p for k, p in op.params.items()}
            results = op.primitive.bind(*(known.get(v, v.constant) for v in op.inputs), **params)
            results = results if op.primitive.multiple_results else [results]
            for value, result in zip(op.outputs, results, strict=True):
                known[value] = finish(value, result) if finish else result
        return [known.get(value, value.constant) for value in self.outputs]

    def only(self, outputs: Sequence[Value], effects: bool = False) -> "Program":
        """The part that computes `outputs`."""
        needed, kept = set(outputs), []
        for op in reversed(self.ops):
            if (effects and op.has_effects) or needed.intersection(op.outputs):
                kept.append(op)
                needed.update(op.inputs)
        return Program(self.inputs, kept[::-1], outputs)

    def downstream(self, sources: Iterable[Value]) -> set[Value]:
        """`sources`, and every value that depends on one of them."""
        reached = set(sources)
        for op in self.ops:
            if op.has_effects or reached.intersection(op.inputs):
                reached.update(op.outputs)
        return reached

    def rebuilt(self, builder: "Builder", add: Callable[[Op], Sequence[Value]]) -> "Program":
        """A copy in which `add` puts each operation, or what stands for it, into `builder`."""
        renamed: dict[Value, Value] = {}
        for op in self.ops:
            results = add(op._replace(inputs=tuple(renamed.get(v, v) for v in op.inputs)))
            renamed.update(zip(op.outputs, results, strict=True))
        return Program(self.inputs, builder.ops, [renamed.get(v, v) for v in self.outputs])

    def parted_after_effects(self, count: int) -> tuple["Program", "Program"]:
        """A copy with only the first `count` effects, such as prints, and one with the rest."""
        places = [index for index, op in enumerate(self.ops) if op.has_effects]
        first, rest = (
            [op._replace(has_effects=index in kept) for index, op in enumerate(self.ops)]
            for kept in (places[:count], places[count:])
        )
        return self._replace(ops=first), self._replace(ops=rest)

    def hoist(
        self, early: Collection[Value], is_costly: Callable[[Op], bool]
    ) -> tuple["Program", "Program"]:
        """Cut off the work that needs only the `early` inputs, so that it can be done once.

        Work on constants alone is cut off only if it `is_costly`. The compiler folds the rest.
        The second program takes the first one's outputs, followed by the remaining inputs.
        """
        late_inputs = [value for value in self.inputs if value not in early]
        costly = [v for op in self.ops if is_costly(op) for v in op.outputs if _is_array(v)]
        hoisted = self.downstream([*early, *costly]) - self.downstream(late_inputs)
        rest = [op for op in self.ops if not hoisted.intersection(op.outputs)]
        late = Program((), rest, self.outputs).only(self.outputs, effects=True)
        used = [*(value for op in late.ops for value in op.inputs), *self.outputs]
        handed = list(dict.fromkeys(value for value in used if value in hoisted))
        first = self.only(handed)._replace(inputs=[v for v in self.inputs if v in early])
        return first, late._replace(inputs=[*handed, *late_inputs])


def _is_array(value: Value) -> bool:
    return isinstance(value.dtype, np.dtype)


class Builder:
    """Collects operations. One that has been computed already is not added again."""

    def __init__(self) -> None:
        self.ops: list[Op] = []
        self._seen: dict[Any, Any] = {}

    def constant(self, array: Any) -> Value:
        if array.size > 1024 or not isinstance(array.dtype, np.dtype):
            return Value(array.shape, array.dtype, array)
        array = np.asarray(array)
        identity = array.shape, array.dtype, array.tobytes()
        return self._seen.setdefault(identity, Value(array.shape, array.dtype, array))

    def add(self, op: Op) -> tuple[Value, ...]:
        identity = (op.primitive, tuple(op.params.items()), op.inputs)
        if op.has_effects or identity not in self._seen:
            self.ops.append(op)
            self._seen[identity] = op.outputs
        return self._seen[identity]

    def call(self, function: Callable[..., Any], *inputs: Value, **static: Any) -> list[Value]:
        """Add a helper's operations. Its trace is cached, so pass no closures."""
        types = tuple((value.shape, value.dtype) for value in inputs)
        return self.inline(_trace(function, types, tuple(static.items())), inputs)

    def inline(self, closed: Any, inputs: Sequence[Value]) -> list[Value]:
        jaxpr = closed.jaxpr
        known = dict(zip(jaxpr.invars, inputs, strict=True))
        for variable, array in zip(jaxpr.constvars, closed.consts, strict=True):
            known[variable] = self.constant(array)

        def read(atom: Any) -> Value:
            if isinstance(atom, Literal):
                return self.constant(np.asarray(atom.val, Value.like(atom.aval).dtype))
            return known[atom]

        for equation in jaxpr.eqns:
            operands = tuple(map(read, equation.invars))
            results: Sequence[Value]
            if body := _CALLS.get(equation.primitive.name):
                results = self.inline(equation.params[body], operands)
            else:
                fresh = tuple(Value.like(variable.aval) for variable in equation.outvars)
                effects = bool(equation.effects)
                results = self.add(
                    Op(equation.primitive, equation.params, operands, fresh, effects)
                )
            known.update(zip(equation.outvars, results, strict=True))
        return list(map(read, jaxpr.outvars))


def flatten(closed: Any) -> Program:
    """A jaxpr as a program, without nested calls, repeated work or unused work."""
    builder = Builder()
    inputs = list(map(Value.like, closed.in_avals))
    outputs = builder.inline(closed, inputs)
    return Program(inputs, builder.ops, outputs).only(outputs, effects=True)


@functools.lru_cache(maxsize=4096)
def _trace(function: Callable[..., Any], types: Any, static: Any) -> Any:
    arguments = [jax.ShapeDtypeStruct(shape, dtype) for shape, dtype in types]
    return jax.make_jaxpr(functools.partial(function, **dict(static)))(*arguments)
