"""Repeating a random update."""

from collections.abc import Callable

import jax

from advjax.core.arrays import Tree

_MOST_UNROLLED = 4


def repeat(
    times: int, update: Callable[[Tree, jax.Array], Tree], state: Tree, key: jax.Array
) -> Tree:
    """Apply `update` with fresh keys. Only a few are unrolled, so compiling stays quick."""

    def once(index: int | jax.Array, state: Tree) -> Tree:
        return update(state, jax.random.fold_in(key, index))

    if times > _MOST_UNROLLED:
        return jax.lax.fori_loop(0, times, once, state)
    for index in range(times):
        state = once(index, state)
    return state
