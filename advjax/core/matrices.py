"""Linear algebra that the engine can split into scalars, as it cannot a call to LAPACK."""

import jax
import jax.numpy as jnp

_MOST_UNROLLED = 4


def symmetric(matrix: jax.Array) -> jax.Array:
    return (matrix + matrix.T) / 2


def product(left: jax.Array, right: jax.Array) -> jax.Array:
    """A matrix times a vector. Unlike `@`, this fuses with the work around it at any size."""
    return jnp.sum(left * right[None], axis=1)


def lift(matrix: jax.Array) -> jax.Array:
    """What to add to a symmetric matrix's diagonal to make it positive definite; 0 if it is.

    This is Gill and Murray's modified Cholesky factorisation, which reflects negative pivots.
    """
    largest, added = magnitude(jnp.abs(matrix).max()), []
    while len(matrix) > 1:
        row = matrix[:1, 1:]
        pivot = jnp.maximum(magnitude(matrix[0, 0]), (row * row).max() / largest)
        added.append(pivot - matrix[0, 0])
        matrix = matrix[1:, 1:] - row.T * (row / pivot)
    return jnp.stack([*added, magnitude(matrix[0, 0]) - matrix[0, 0]])


def magnitude(x: jax.Array) -> jax.Array:
    """|x|, kept far enough from 0 to divide by."""
    return jnp.maximum(jnp.abs(x), jnp.finfo(x.dtype).tiny ** 0.5)


def solve_definite(matrix: jax.Array, right: jax.Array) -> jax.Array:
    """matrix⁻¹·right, for a positive definite `matrix` and a 2-D `right`."""
    if len(matrix) > _MOST_UNROLLED:
        return jnp.linalg.solve(matrix, right)
    pivot = magnitude(matrix[0, 0])
    row, first = matrix[:1, 1:] / pivot, right[:1] / pivot
    if len(matrix) == 1:
        return first
    column = matrix[1:, :1]
    rest = solve_definite(matrix[1:, 1:] - column * row, right[1:] - column * first)
    return jnp.concatenate([first - jnp.sum(row.T * rest, axis=0, keepdims=True), rest])
