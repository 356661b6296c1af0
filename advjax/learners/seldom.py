"""Costly work that is skipped on most steps, even under `vmap`."""

from collections.abc import Callable

import jax

from advjax.core.arrays import Tree, either


def seldom(is_due: jax.Array, work: Callable[[Tree], Tree], inputs: Tree, otherwise: Tree) -> Tree:
    """`work(inputs)` if it is due. A plain `cond` would do the work at every step of a population.

    `work` must take all that differs between learners through `inputs`.
    """

    @jax.custom_batching.custom_vmap
    def choose(is_due: jax.Array, inputs: Tree, otherwise: Tree) -> Tree:
        return jax.lax.cond(is_due, lambda: work(inputs), lambda: otherwise)

    @choose.def_vmap
    def for_each(size: int, batched: Tree, *arguments: Tree) -> Tree:
        is_due, inputs, otherwise = jax.tree.map(
            lambda leaf, is_batched: leaf if is_batched else jax.lax.broadcast(leaf, [size]),
            list(arguments),
            batched,
        )
        done = seldom(is_due.any(), jax.vmap(work), inputs, otherwise)
        return jax.vmap(either)(is_due, done, otherwise), jax.tree.map(lambda _: True, otherwise)

    return choose(is_due, inputs, otherwise)
