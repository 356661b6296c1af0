"""Traces a task into one flat program."""

import functools
import hashlib
from typing import Any

import jax
import numpy as np

from advjax.core.arrays import Tree
from advjax.core.protocols import Task
from advjax.engine import streams
from advjax.engine.program import Builder, Program, Value


class Trace:
    """A task as a program for one learner.

    Its inputs are the `settings`, the word of the key for `init`, a step's key, and a `state`. Its
    outputs are a new learner's state, the stepped state, whether it has diverged, and the metrics.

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
        key = jax.eval_shape(streams.to_key, word)
        *self.settings, self.first_word = map(Value.like, closed.in_avals)
        self.key, *self.state = map(Value.like, [key, *jax.tree.leaves(state)])
        builder = Builder()  # With one for both, what they derive from the settings is done once.
        initial = builder.inline(closed, [*self.settings, self.first_word])
        self.starting_effects = sum(op.has_effects for op in builder.ops)
        closed = jax.make_jaxpr(everything)(task, key, state)
        outputs = [*initial, *builder.inline(closed, [*self.settings, self.key, *self.state])]
        inputs = [*self.settings, self.first_word, self.key, *self.state]
        self.program = Program(inputs, builder.ops, outputs).only(outputs, effects=True)
        numbered = jax.tree.unflatten(jax.tree.structure(state), range(len(self.state)))
        self.learned: list[int] = jax.tree.leaves(task.learned(numbered))
        self.learned_structure = jax.tree.structure(task.learned(numbered))
        self._identity = (self.per_cell, self.starting_effects, _digest(self.program))

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Trace) and self._identity == other._identity


def trace_of(task: Task) -> Trace:
    """Tracing takes up to a few tenths of a second, so it is done again only if code may differ."""
    if task.uses_own_code():
        return Trace(task)
    leaves, structure = jax.tree.flatten(task)
    return _built_in_trace(structure, *(jax.ShapeDtypeStruct(x.shape, x.dtype) for x in leaves))


@functools.lru_cache(maxsize=64)
def _built_in_trace(structure: Any, *leaves: Any) -> Trace:
    return Trace(jax.tree.unflatten(structure, leaves))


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
