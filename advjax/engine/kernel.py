"""The compiled loop."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from advjax.core.arrays import Tree
from advjax.engine import barriers, hints, streams
from advjax.engine.shortcuts import skipping_silent_noise
from advjax.engine.slab import Fixed, Order, Seats, Slab, row, with_columns, with_row
from advjax.engine.stages import Stages
from advjax.engine.tiles import Tiling


class Kernel:
    """`start` and `advance`, as functions of arrays whose shapes `tiling` fixes."""

    def __init__(self, stages: Stages, tiling: Tiling, platform: str) -> None:
        self.stages, self.tiling, self.is_cpu = stages, tiling, platform == "cpu"
        self.width = tiling.groups * tiling.lanes

    def start(self, shared: list[Any], seats: Seats, counts: jax.Array) -> tuple[Fixed, Slab]:
        """A new slab. `counts` holds the tiles in use, the learners in a cell, and the seed."""
        stages, (tiles, groups, lanes) = self.stages, self.tiling.shape

        @jax.jit
        @jax.vmap
        def lay_ground(seat: Seats) -> list[Any]:
            return stages.groundwork(*self._settings(shared, seat.settings))

        @jax.jit
        @jax.vmap
        def start_tile(seat: Seats, ground: list[Any]) -> tuple[Fixed, list[Any]]:
            given = [*self._settings(shared, seat.settings), *ground]
            index = seat.first_learner + jnp.arange(lanes, dtype=np.uint64)
            words = streams.learner_word(counts[2], seat.repeat, index)
            constants, state = jax.vmap(stages.start, (None, 0), (None, 0))(given, words)
            return Fixed(constants, words, index < counts[1]), state

        def fill(tile: Any, both: Tree) -> Tree:
            (ground, filled), seat = both, row(seats, tile)
            is_new_cell = (tile == 0) | (seat.first_learner[0] == 0)
            ground = lax.cond(is_new_cell, lambda: lay_ground(seat), lambda: ground)
            return ground, with_row(filled, tile, start_tile(seat, ground))

        ground = _zeros(lay_ground.eval_shape(row(seats, 0)))
        empty = _zeros(start_tile.eval_shape(row(seats, 0), ground), tiles)
        _, (fixed, state) = lax.fori_loop(np.uint64(0), counts[0], fill, (ground, empty))
        count = len(stages.measure.outputs)
        metrics = jnp.zeros((*self.tiling.shape, max(1, count)))  # One kernel takes no empty array.
        summary = jnp.zeros((tiles, groups, 1 + 2 * count))
        trace = jnp.zeros(self.tiling.trace_size if stages.watches else 1)
        return fixed, Slab(state, jnp.zeros(self.tiling.shape, bool), metrics, summary, trace)

    def advance(self, shared: list[Any], fixed: Fixed, slab: Slab, packed: jax.Array) -> Slab:
        stages, order = self.stages, Order(*packed)
        constants = stages.shared_constants(*self._settings(shared))
        for work, program, wanted in (
            (self._step_tile, stages.step, order.steps > 0),
            (self._check_tile, stages.diverged, order.check > 0),
            (self._measure_tile, stages.measure, order.measure > 0),
        ):
            if work == self._measure_tile and not program.outputs:
                continue
            is_one = self.is_cpu and stages.is_light and hints.is_light(program)
            slab = _for_each_tile(
                work, is_one, jnp.where(wanted, order.tiles, 0), constants, fixed, order, slab
            )
        return slab

    def _step_tile(self, tile: Any, shared: Any, fixed: Fixed, order: Order, slab: Slab) -> Slab:
        stages, (_, groups, lanes) = self.stages, self.tiling.shape
        program: Any = stages.step
        if self.is_cpu and stages.is_light:
            if groups == 1:  # Otherwise, a tile's cells may differ in their noise.
                program = skipping_silent_noise(program, stages.word)
            program = barriers.computing_once(program)
        step = self._over_lanes(program, shared, fixed, tile)
        words, occupied = self._lanes((fixed.words, fixed.occupied), tile)
        # A slab of one tile is changed in place only if that follows all else that reads it.
        order = order._replace(steps=barriers.after(order.steps, tile))
        line, part = divmod(tile + order.first_part, np.uint64(self.tiling.parts))

        def block(length: int, offset: Any, index: Any, both: Any) -> Any:
            (carry, trace), first, watched = both, offset + index * length, []
            masks = streams.step_mask(order.first_step + first + np.arange(length, dtype=np.uint64))
            for mask in hints.apart(masks) if length > 1 else masks:
                results = step(words ^ mask, *carry)
                carry = results[: len(carry)]
                watched += results[len(carry) :]
            if length > 1:
                carry, watched = hints.apart((carry, watched))
            if watched:
                counted = jnp.where(occupied[None], jnp.stack(watched), 0)
                totals = counted.reshape(-1, lanes).sum(1).astype(trace.dtype)
                position = (line * order.steps + first) * groups
                if self.is_cpu:  # The trace is a table too.
                    position = barriers.after(position, *(x for x in carry if x.ndim > 1))
                if self.tiling.parts > 1:
                    earlier = lax.dynamic_slice(trace, [position], totals.shape)
                    totals += jnp.where((tile > 0) & (part > 0), earlier, 0)
                trace = lax.dynamic_update_slice(trace, totals, [position])
            return carry, trace

        both, done = (self._carry(slab, tile), slab.trace), np.uint64(0)
        unrolls = not self.is_cpu and stages.is_light
        for length in (hints.gpu_unroll(stages.step), 1) if unrolls else (1,):
            blocks = (order.steps - done) // length
            both = lax.fori_loop(np.uint64(0), blocks, functools.partial(block, length, done), both)
            done = done + blocks * length
        state = self._grouped(jax.vmap(stages.to_state)(both[0])) if slab.state else []
        return slab._replace(state=with_row(slab.state, tile, state), trace=both[1])

    def _check_tile(self, tile: Any, shared: Any, fixed: Fixed, _: Order, slab: Slab) -> Slab:
        (now,) = self._evaluate(self.stages.diverged, tile, shared, fixed, slab)
        ever = with_row(slab.diverged, tile, row(slab.diverged, tile) | now)
        # Count from the updated array: reading the old one would make XLA copy it for each tile.
        count = (row(ever, tile) & row(fixed.occupied, tile)).sum(1, dtype=slab.summary.dtype)
        return slab._replace(
            diverged=ever, summary=with_columns(slab.summary, tile, 0, count[:, None])
        )

    def _measure_tile(self, tile: Any, shared: Any, fixed: Fixed, _: Order, slab: Slab) -> Slab:
        measured = self._evaluate(self.stages.measure, tile, shared, fixed, slab)
        metrics = jnp.stack([metric.astype(slab.metrics.dtype) for metric in measured], -1)
        occupied = row(fixed.occupied, tile)[..., None]
        total = jnp.where(occupied, metrics, 0).sum(1)
        mean = total / occupied.sum(1, dtype=total.dtype)
        squares = jnp.where(occupied, (metrics - mean[:, None]) ** 2, 0).sum(1)
        summary = with_columns(slab.summary, tile, 1, jnp.hstack([total, squares]))
        return slab._replace(metrics=with_row(slab.metrics, tile, metrics), summary=summary)

    def _evaluate(self, program: Any, tile: Any, shared: Any, fixed: Fixed, slab: Slab) -> Any:
        if self.tiling.tiles == 1:  # or XLA lifts the work out of its loop, and always does it
            tile, fixed, slab = hints.apart((tile, fixed, slab))
        function = self._over_lanes(program, shared, fixed, tile)
        return self._grouped(function(self._lanes(fixed.words, tile), *self._carry(slab, tile)))

    def _over_lanes(self, program: Any, shared: Any, fixed: Fixed, tile: Any) -> Any:
        """`program` as a function of a tile's words and carry."""
        _, groups, lanes = self.tiling.shape
        constants = [
            x[0] if groups == 1 else jnp.repeat(x.swapaxes(0, 1), lanes, axis=1)
            for x in row(fixed.constants, tile)
        ]

        def one(own: list[Any], rest: Any) -> Any:
            return program(*shared, *self.stages.unpacked(own), *rest)

        def together(constants: list[Any], *rest: Any) -> Any:
            return jax.vmap(one, (None if groups == 1 else 1, 0))(constants, rest)

        def in_turn(constants: list[Any], *rest: Any) -> Any:
            if groups == 1:
                return lax.map(functools.partial(one, constants), rest)
            return lax.map(lambda both: one(*both), ([x.swapaxes(0, 1) for x in constants], rest))

        is_alone = self.is_cpu and program is self.stages.measure and self.stages.measures_alone
        return functools.partial(jax.jit(in_turn if is_alone else together), constants)

    def _carry(self, slab: Slab, tile: Any) -> list[Any]:
        return jax.vmap(self.stages.to_carry, axis_size=self.width)(self._lanes(slab.state, tile))

    def _lanes(self, tree: Tree, tile: Any) -> Tree:
        return jax.tree.map(lambda x: x.reshape(self.width, *x.shape[2:]), row(tree, tile))

    def _grouped(self, tree: Tree) -> Tree:
        return jax.tree.map(lambda x: x.reshape(*self.tiling.shape[1:], *x.shape[1:]), tree)

    def _settings(self, shared: Sequence[Any], own: Sequence[Any] = ()) -> list[Any]:
        """The task's leaves, in order."""
        sources = iter(shared), iter(own)
        return [next(sources[per_cell], None) for per_cell in self.stages.trace.per_cell]


def _for_each_tile(
    work: Callable[..., Slab], as_one_kernel: bool, tiles: Any, *arguments: Any
) -> Slab:
    def visit(tile: Any, *arguments: Any) -> tuple[Any, Slab]:
        return tile + 1, work(tile, *arguments)

    *unchanged, slab = arguments
    each = hints.as_one_kernel(visit) if as_one_kernel else visit
    return lax.while_loop(
        lambda both: both[0] < tiles,
        lambda both: each(both[0], *unchanged, both[1]),
        (np.uint64(0), slab),
    )[1]


def _zeros(shapes: Tree, *leading: int) -> Tree:
    return jax.tree.map(lambda leaf: jnp.zeros((*leading, *leaf.shape), leaf.dtype), shapes)
