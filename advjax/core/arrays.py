"""Type names and small helpers for trees of arrays."""

from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

# One real number. It is an array when traced or swept, which no checker can follow.
if TYPE_CHECKING:
    Real: TypeAlias = Any
else:
    Real = float

Tree: TypeAlias = Any  # a pytree of arrays

T = TypeVar("T")


def is_traced(*trees: Tree) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(trees))


def is_real(leaf: Any) -> bool:
    return isinstance(leaf, float) or jnp.issubdtype(getattr(leaf, "dtype", bool), jnp.floating)


def cast_reals(tree: T, dtype: Any) -> T:
    """Give every real-valued leaf one dtype. Traced leaves stay traced; the rest become NumPy."""

    def cast(leaf: Any) -> Any:
        if not is_real(leaf):
            return leaf
        return jnp.asarray(leaf, dtype) if is_traced(leaf) else np.asarray(leaf, dtype)

    return jax.tree.map(cast, tree)


def either(condition: Any, one: T, other: T) -> T:
    """`jnp.where` for two trees of one structure."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), one, other)


def within(tree: Tree, bound: Real) -> jax.Array:
    """Whether every real number in `tree` is finite and at most `bound` in magnitude."""
    inside = jnp.array(True)
    for leaf in filter(is_real, jax.tree.leaves(tree)):
        inside &= jnp.all(jnp.abs(leaf) <= jnp.minimum(bound, jnp.finfo(leaf.dtype).max))
    return inside
