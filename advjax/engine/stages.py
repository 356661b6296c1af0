"""Traces a task, and sorts its work by how often it needs doing."""

import contextlib
import functools
import hashlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np

from advjax.core.arrays import Tree
from advjax.core.protocols import Task
from advjax.engine import hints, streams
from advjax.engine.program import Program, Value, flatten
from advjax.engine.scalars import Scalariser, join, multiplies_matrices, separate
from advjax.engine.shortcuts import simplified


@contextlib.contextmanager
def numerics() -> Iterator[None]:
    """The settings under which the engine works. They are local to a thread."""
    with jax.enable_x64(), jax.default_matmul_precision("highest"):
        yield


class Trace:
    """A task as programs for one learner.

    Traces are equal when they compute the same thing, so equal ones share compiled code. Going by
    the operations, and not by the identity of the task's functions, means that a function written
    out twice compiles once, and that one whose global variable has changed is never run stale.
    """

    def __init__(self, task: Task) -> None:
        # Cells may differ in any scalar, so one compilation serves every choice of axes.
        self.per_cell = tuple(not leaf.shape for leaf in jax.tree.leaves(task))
        word = jax.ShapeDtypeStruct((), np.uint64)
        live: Any = None

        def init(task: Task, word: jax.Array) -> Tree:
            nonlocal live
            live = task.init(streams.to_key(word))
            return _stored(live)

        def everything(task: Task, key: jax.Array, stored: Tree) -> Tree:
            state = jax.tree.map(_revive, stored, live)
            stepped, _ = task.step(state, key)
            metrics = task.measure(state)
            self.metrics = list(metrics)
            return _stored(stepped), task.diverged(state), list(metrics.values())

        closed, state = jax.make_jaxpr(init, return_shape=True)(task, word)
        self.init = flatten(closed)
        key = jax.eval_shape(streams.to_key, word)
        self.rest = flatten(jax.make_jaxpr(everything)(task, key, state))
        self.state = self.init.outputs
        numbered = jax.tree.unflatten(jax.tree.structure(state), range(len(self.state)))
        self.learned: list[int] = jax.tree.leaves(task.learned(numbered))
        self.learned_structure = jax.tree.structure(task.learned(numbered))
        self._identity = (self.per_cell, _digest(self.init), _digest(self.rest))

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Trace) and self._identity == other._identity


class Stages:
    """A trace, cut into work for the whole sweep, for each cell, and for each step.

    `step`, `diverged` and `measure` take the shared constants, the cell's constants, a key's word
    and the carry: the state's leaves, with the small ones split into scalars.
    """

    def __init__(self, trace: Trace, watched: int | None) -> None:
        self.trace = trace
        program, leaves = trace.rest, len(trace.per_cell)
        settings, (key, *state) = program.inputs[:leaves], program.inputs[leaves:]
        stepped, scores = program.outputs[: len(state)], program.outputs[len(state) :]

        self.is_network = multiplies_matrices(program)
        scalariser = Scalariser(program, [key, *state])
        (word,) = scalariser.split_input(key)
        splittable = {v for op in program.ops if scalariser.can_split(op) for v in op.outputs}
        self._is_split = [leaf in splittable for leaf in stepped]
        carry: list[Value] = []
        for leaf, is_split in zip(state, self._is_split, strict=True):
            carry += scalariser.split_input(leaf) if is_split else [leaf]
        scalariser.rebuild()
        next_carry: list[Value] = []
        for leaf, is_split in zip(stepped, self._is_split, strict=True):
            next_carry += scalariser.elements(leaf).flat if is_split else [scalariser.whole(leaf)]
        diverged, *metrics = map(scalariser.whole, scores)

        inputs, outputs = [*settings, word, *carry], [*next_carry, diverged, *metrics]
        early, late = simplified(Program(inputs, scalariser.builder.ops, outputs)).hoist(settings)
        *next_carry, diverged = late.outputs[: len(next_carry) + 1]
        metrics = late.outputs[len(next_carry) + 1 :]
        cells = early.downstream(
            v for v, flag in zip(settings, trace.per_cell, strict=True) if flag
        )
        self.shared_constants = early.only([v for v in early.outputs if v not in cells])
        self.cell_constants = early.only([v for v in early.outputs if v in cells])

        constants = [*self.shared_constants.outputs, *self.cell_constants.outputs]
        late = late._replace(inputs=[*constants, word, *carry])
        # Watching the state before the step shares work with acting in it.
        self.watches = watched is not None
        watch = [] if watched is None else [metrics[watched]]
        self.step = late.only([*next_carry, *watch], effects=True)
        self.word = word
        self.is_light = hints.is_light(self.step)
        self.diverged = late.only([diverged])
        self.measure = late.only(metrics)

    def start(self, settings: list[jax.Array], word: jax.Array) -> tuple[list[Any], list[Any]]:
        """The cell's constants and a new learner's state, with their shared work done once."""
        both = jax.make_jaxpr(lambda s, w: (self.cell_constants(*s), self.trace.init(*s, w)))
        results, count = (
            flatten(both(settings, word))(*settings, word),
            len(self.cell_constants.outputs),
        )
        return results[:count], results[count:]

    def to_carry(self, state: Sequence[jax.Array]) -> list[jax.Array]:
        pairs = zip(state, self._is_split, strict=True)
        return [part for leaf, split in pairs for part in (separate(leaf) if split else [leaf])]

    def to_state(self, carry: Sequence[jax.Array]) -> list[jax.Array]:
        parts = iter(carry)
        return [
            join(*(next(parts) for _ in range(math.prod(leaf.shape))), shape=leaf.shape)
            if is_split
            else next(parts)
            for leaf, is_split in zip(self.trace.state, self._is_split, strict=True)
        ]

    @property
    def state_bytes(self) -> int:
        return sum(leaf.nbytes for leaf in self.trace.state)


def trace_of(task: Task) -> Trace:
    """Tracing takes up to a few tenths of a second, so it is done again only if code may differ."""
    if task.uses_own_code():
        return Trace(task)
    leaves, structure = jax.tree.flatten(task)
    return _built_in_trace(structure, *(jax.ShapeDtypeStruct(x.shape, x.dtype) for x in leaves))


@functools.lru_cache(maxsize=64)
def _built_in_trace(structure: Any, *leaves: Any) -> Trace:
    return Trace(jax.tree.unflatten(structure, leaves))


stages_of = functools.lru_cache(maxsize=64)(Stages)


def _is_key(leaf: Any) -> bool:
    return jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _stored(state: Tree) -> Tree:
    """Keys in a state travel as plain numbers, so that it can be copied to the host and saved."""
    return jax.tree.map(lambda leaf: jax.random.key_data(leaf) if _is_key(leaf) else leaf, state)


def _revive(leaf: jax.Array, like: jax.Array) -> jax.Array:
    return jax.random.wrap_key_data(leaf, impl=jax.random.key_impl(like)) if _is_key(like) else leaf


def _digest(program: Program) -> bytes:
    digest = hashlib.sha256()
    numbers: dict[Value, int] = {}

    def name(value: Value) -> int:
        if value not in numbers:
            numbers[value] = len(numbers)
            digest.update(f"{value.shape}{value.dtype}".encode())
            if value.constant is not None:
                digest.update(np.asarray(_stored(value.constant)).tobytes())
        return numbers[value]

    def describe(program: Program) -> None:
        digest.update(repr(list(map(name, program.inputs))).encode())
        for op in program.ops:
            values = list(map(name, (*op.inputs, *op.outputs)))
            digest.update(repr((op.primitive.name, op.params, values)).encode())
            for body in op.bodies():  # their constants are not printed
                describe(body)
        digest.update(repr(list(map(name, program.outputs))).encode())

    describe(program)
    return digest.digest()
