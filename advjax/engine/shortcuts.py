"""Savings in scalar programs that XLA misses, because it knows nothing of random draws."""

import functools
import itertools
from typing import Any

import jax
import numpy as np

from advjax.engine.program import Builder, Op, Program, Value
from advjax.engine.tables import Access

_WORTH_SKIPPING = 8  # operations; a draw takes about twelve

_ARITHMETIC: dict[str, Any] = {"add": np.add, "sub": np.subtract, "mul": np.multiply}
_FOLDABLE = _ARITHMETIC | {"neg": np.negative, "or": np.bitwise_or}
_NEUTRAL = {"add": 0, "sub": 0, "mul": 1, "div": 1, "shift_right_logical": 0}
"""For each operation, the second operand that changes nothing."""


class _Simplifier:
    def __init__(self) -> None:
        self.builder = Builder()
        self._sources: dict[Value, Op] = {}
        self._extremes: dict[Value, list[Any]] = {}  # of real values that are never NaN

    def add(self, op: Op) -> tuple[Value, ...]:
        values = (*op.inputs, *op.outputs)
        are_numbers = all(not v.shape and isinstance(v.dtype, np.dtype) for v in values)
        if len(op.outputs) != 1 or not are_numbers:
            return self.builder.add(op)
        if known := self._folded(op) or self._unchanged(op):
            return (known,)
        (result,) = self.builder.add(op)
        self._sources[result], self._extremes[result] = op, self._find_extremes(op)
        return (result,)

    def _folded(self, op: Op) -> Value | None:
        name, dtype = op.primitive.name, op.outputs[0].dtype
        constants = [value.constant for value in op.inputs]
        if any(constant is None for constant in constants):
            return None
        if name == "convert_element_type" and dtype.kind in (op.inputs[0].dtype.kind, "f"):
            return self.builder.constant(constants[0].astype(dtype))
        if name in _FOLDABLE:
            return self.builder.constant(np.asarray(_FOLDABLE[name](*constants), dtype))
        return None

    def _unchanged(self, op: Op) -> Value | None:
        name, dtype = op.primitive.name, op.outputs[0].dtype
        if name not in (*_NEUTRAL, "max"):
            return None
        orders = [op.inputs, op.inputs[::-1]] if name in ("add", "mul", "max") else [op.inputs]
        for x, other in orders:
            if other.constant is None or x.dtype != dtype:
                continue
            if name != "max" and other.constant == _NEUTRAL[name]:
                return x
            if name == "max" and min(self._extremes.get(x, []), default=np.nan) >= other.constant:
                return x
        return None

    def _find_extremes(self, op: Op) -> list[Any]:
        name, dtype = op.primitive.name, op.outputs[0].dtype
        if name == "bitcast_convert_type" and self._is_mantissa(op.inputs[0], dtype):
            return [dtype.type(1), dtype.type(2)]
        if name not in _ARITHMETIC or dtype.kind != "f":
            return []
        known = [
            self._extremes.get(v, []) if v.constant is None else [v.constant] for v in op.inputs
        ]
        corners = list(itertools.starmap(_ARITHMETIC[name], itertools.product(*known)))
        return [min(corners), max(corners)] if corners and np.isfinite(corners).all() else []

    def _is_mantissa(self, bits: Value, dtype: np.dtype) -> bool:
        """Whether `bits` is random bits under the exponent of 1, as in `jax.random.uniform`."""
        joined = self._sources.get(bits)
        if dtype.kind != "f" or not joined or joined.primitive.name != "or":
            return False
        shifted, exponent = self._sources.get(joined.inputs[0]), joined.inputs[1].constant
        return bool(
            shifted
            and shifted.primitive.name == "shift_right_logical"
            and shifted.inputs[1].constant == 1 + np.finfo(dtype).nexp
            and exponent == np.ones((), dtype).view(bits.dtype)
        )


@np.errstate(all="ignore")
def simplified(program: Program) -> Program:
    """`program` without work on constants, neutral operands, and floors that no draw goes below."""
    simplifier = _Simplifier()
    rebuilt = program.rebuilt(simplifier.builder, simplifier.add)
    return rebuilt.only(rebuilt.outputs, effects=True)


def skipping_silent_noise(program: Program, word: Value) -> Program:
    """Draw `level * noise` only if the setting `level` is not 0. It is tested as the loop runs.

    The inputs before `word` are settings.
    """
    settings = set(program.inputs[: program.inputs.index(word)])
    noises = program.downstream([word]) - program.downstream(set(program.inputs) - {word})
    for op in program.ops:
        levels = [value for value in op.inputs if value in settings]
        is_noise = op.primitive.name == "mul" and levels and noises.intersection(op.inputs)
        if is_noise and not op.outputs[0].shape and op.outputs[0].dtype.kind == "f":
            product = program.only(op.outputs)._replace(inputs=[*levels, word])
            guarded = Access("unless_silent", functools.partial(_unless_silent, product))
            swap = Op(guarded, {}, (*levels, word), op.outputs)
            ops = [swap if each is op else each for each in program.ops]
            shorter = program._replace(ops=ops).only(program.outputs, effects=True)
            if len(ops) - len(shorter.ops) >= _WORTH_SKIPPING:
                program = shorter
    return program


def _unless_silent(product: Program, level: jax.Array, word: jax.Array) -> jax.Array:
    def silence() -> jax.Array:
        # XLA would store a constant 0 learner by learner, but it vectorises this one.
        return level * word.astype(level.dtype)

    return jax.lax.cond(level == 0, silence, lambda: product(level, word)[0])
