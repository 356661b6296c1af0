"""Quadratic forms as vectors of weights, one for each product zᵢzⱼ with i ≤ j."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

_MOST_SLICED = 6
"""The engine turns slices into scalars, which is fast to run but slow to compile."""


def products(x: jax.Array, u: Any = None) -> jax.Array:
    """Every xᵢxⱼ, then every xᵢuⱼ, then every uᵢuⱼ."""
    pairs = _upper(x[:, None] * x[None])
    if u is None:
        return pairs
    return jnp.concatenate([pairs, (x[:, None] * u[None]).ravel(), products(u)])


def weights_of(matrix: jax.Array) -> jax.Array:
    """The weights of zᵀ·matrix·z, for a symmetric matrix."""
    return _upper(matrix * jnp.asarray(2 - np.eye(len(matrix)), matrix.dtype))


def matrix_of(weights: jax.Array, size: int) -> jax.Array:
    """The symmetric matrix of the form in the last `size` inputs."""
    pairs = [(i, j) for i in range(size) for j in range(i, size)]
    terms = dict(zip(pairs, weights[-len(pairs) :], strict=True))
    rows = [
        [terms[i, i] if i == j else terms[min(i, j), max(i, j)] / 2 for j in range(size)]
        for i in range(size)
    ]
    return jnp.stack(list(map(jnp.stack, rows)))


def add_first(weights: jax.Array, matrix: jax.Array) -> jax.Array:
    """Add a form in the first inputs."""
    change = weights_of(matrix)
    return jnp.concatenate([weights[: len(change)] + change, weights[len(change) :]])


def _upper(matrix: jax.Array) -> jax.Array:
    if len(matrix) > _MOST_SLICED:
        return matrix[np.triu_indices(len(matrix))]
    return jnp.concatenate([matrix[i, i:] for i in range(len(matrix))])
