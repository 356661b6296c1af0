"""Sorts a task's work by how often it needs doing."""

import contextlib
import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from advjax.engine import hints, layout
from advjax.engine.branches import without_branches
from advjax.engine.program import Op, Program, Value
from advjax.engine.scalars import (
    ELEMENTWISE,
    MOST_ELEMENTS,
    MOVES,
    REDUCTIONS,
    Scalariser,
    join,
    separate,
)
from advjax.engine.shortcuts import simplified
from advjax.engine.trace import Trace


@contextlib.contextmanager
def numerics() -> Iterator[None]:
    """The settings under which the engine works. They are local to a thread."""
    with jax.enable_x64(), jax.default_matmul_precision("highest"):
        yield


class Stages:
    """A trace, cut into work for the whole sweep, for each cell, and for each step.

    `step`, `diverged` and `measure` take the shared constants, the cell's constants, a key's word
    and the carry: the state's leaves, with the small ones split into scalars.
    """

    def __init__(self, trace: Trace, watched: int | None) -> None:
        self.trace, settings, leaves = trace, trace.settings, len(trace.state)
        varying = [trace.key, *trace.state]
        stepping = trace.program.only(trace.program.outputs[leaves : 2 * leaves])
        is_wide = layout.is_wide(stepping, varying)
        whole, carry = self._split(most=1 if is_wide else MOST_ELEMENTS)
        initial, later = whole.outputs[:leaves], whole.outputs[leaves:]

        starting, going_on = whole.parted_after_effects(trace.starting_effects)
        going_on = Program([*settings, self.word, *carry], going_on.ops, later)
        early, late = going_on.hoist(settings, _is_costly)
        cells = early.downstream(itertools.compress(settings, trace.per_cell))
        self.shared_constants = early.only([v for v in early.outputs if v not in cells])
        self._own = [value for value in early.outputs if value in cells]
        start = starting.only([*self._own, *initial], effects=True)
        start = start._replace(inputs=[*settings, trace.first_word])
        once, each = start.hoist(settings, _is_costly)
        self.groundwork = once.only([value for value in once.outputs if value not in settings])
        self._start = each._replace(inputs=[*settings, *self.groundwork.outputs, trace.first_word])

        late = late._replace(inputs=[*self.shared_constants.outputs, *self._own, self.word, *carry])
        next_carry, (diverged, *metrics) = later[: len(carry)], later[len(carry) :]
        # Watching the state before the step shares work with acting in it.
        self.watches = watched is not None
        watch = [] if watched is None else [metrics[watched]]
        self.step = late.only([*next_carry, *watch], effects=True)
        self.is_light = hints.is_light(self.step)
        self.goes_alone = is_wide or (
            not self.is_light and layout.loops_unevenly(stepping, varying)
        )
        self.diverged = late.only([diverged])
        self.measure = late.only(metrics)
        self.measures_alone = layout.loops_unevenly(self.measure, [self.word, *carry])

    def _split(self, most: int) -> tuple[Program, list[Value]]:
        """The trace's program, with arrays of up to `most` split into scalars, and the carry."""
        trace, leaves = self.trace, len(self.trace.state)
        program = without_branches(trace.program, [trace.key, *trace.state])
        initial, stepped = program.outputs[:leaves], program.outputs[leaves : 2 * leaves]
        scalariser = Scalariser(program, [trace.key, *trace.state], most)
        (self.word,) = scalariser.split_input(trace.key)
        splittable = {v for op in program.ops if scalariser.can_split(op) for v in op.outputs}
        self._is_split = [leaf in splittable for leaf in stepped]
        carry: list[Value] = []
        for leaf, is_split in zip(trace.state, self._is_split, strict=True):
            carry += scalariser.split_input(leaf) if is_split else [leaf]
        scalariser.rebuild()
        outputs = list(map(scalariser.whole, initial))
        for leaf, is_split in zip(stepped, self._is_split, strict=True):
            outputs += scalariser.elements(leaf).flat if is_split else [scalariser.whole(leaf)]
        outputs += map(scalariser.whole, program.outputs[2 * leaves :])
        inputs = [*trace.settings, trace.first_word, self.word, *carry]
        return simplified(Program(inputs, scalariser.builder.ops, outputs)), carry

    def start(self, given: list[jax.Array], word: jax.Array) -> tuple[list[Any], list[Any]]:
        """From the settings and the `groundwork`: a cell's constants, and a new learner's state."""
        results = self._start(*given, word)
        own = dict(zip(self._own, results, strict=False))
        packed = [jnp.stack([own[value] for value in pack]) for pack in self._packs]
        return packed, results[len(own) :]

    def unpacked(self, packed: Sequence[jax.Array]) -> list[jax.Array]:
        pairs = zip(self._packs, packed, strict=True)
        own = {value: array[i] for pack, array in pairs for i, value in enumerate(pack)}
        return [own[value] for value in self._own]

    @functools.cached_property
    def _packs(self) -> list[list[Value]]:
        """A cell's scalars of one type travel together, since each array takes 10 ms to compile."""
        packs: dict[Any, list[Value]] = {}
        for value in self._own:
            packs.setdefault(value if value.shape else value.dtype, []).append(value)
        return list(packs.values())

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


def _is_costly(op: Op) -> bool:
    """Whether XLA would repeat `op` at every step, even if all its operands are constants."""
    return op.primitive.name not in {*ELEMENTWISE, *MOVES, *REDUCTIONS, "iota"}


stages_of = functools.lru_cache(maxsize=64)(Stages)
