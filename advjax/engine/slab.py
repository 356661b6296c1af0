"""The arrays that the compiled loop takes and gives."""

from typing import Any, NamedTuple

import jax
import numpy as np
from jax import lax

from advjax.core.arrays import Tree


class Seats(NamedTuple):
    """Who sits in each group of a slab. Arrays are [tiles, groups, ...]."""

    settings: list[Any]  # the task's per-cell leaves
    repeat: Any
    first_learner: Any


class Fixed(NamedTuple):
    """What a slab's steps read and never change."""

    constants: list[Any]  # [tiles, groups, ...]
    words: Any  # [tiles, groups, lanes]
    occupied: Any  # [tiles, groups, lanes]; false in the padding past a cell's last learner


class Slab(NamedTuple):
    """What a call overwrites in place."""

    state: list[Any]  # [tiles, groups, lanes, ...]
    diverged: Any  # [tiles, groups, lanes]
    metrics: Any  # [tiles, groups, lanes, metrics]
    summary: Any  # [tiles, groups, _]: learners diverged, each metric's sum, then each one's M2
    trace: Any
    """The watched metric's sum before each step: [lines, steps, groups], flat. Tiles that hold
    parts of the same cell add to one line."""


class Order(NamedTuple):
    """One call's work. It travels as one array, because every argument costs a transfer."""

    tiles: Any
    first_part: Any  # which part of its cell the first tile is
    first_step: Any
    steps: Any
    check: Any  # whether to look for divergence afterwards
    measure: Any  # whether to evaluate the metrics afterwards


def row(tree: Tree, index: Any) -> Tree:
    return jax.tree.map(lambda x: lax.dynamic_index_in_dim(x, index, keepdims=False), tree)


def with_row(tree: Tree, index: Any, rows: Tree) -> Tree:
    return jax.tree.map(
        lambda x, row: lax.dynamic_update_index_in_dim(x, row, index, 0), tree, rows
    )


def with_columns(summary: jax.Array, tile: Any, first: int, values: jax.Array) -> jax.Array:
    corner = [tile, np.uint64(0), np.uint64(first)]
    return lax.dynamic_update_slice(summary, values[None], corner)
