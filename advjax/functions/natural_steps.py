"""Gradient steps for quadratic forms that move every direction at the same pace.

The plain gradient favours some weights over others. On a system whose states are strongly coupled,
that makes value iteration unstable at any rate. Here the gradient is multiplied by the inverse of
the features' second moments, for inputs uniform in [−1, 1]. If `affine`, the last input is 1.
"""

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real
from advjax.core.matrices import product, solve_definite

_MOST_MOVE = 0.1
"""The most that one step moves the gain, in the problem's units."""


def form_step(z: jax.Array, affine: bool, evenly: bool = False) -> jax.Array:
    """The change in G that raises zᵀGz by at most 1, or if `evenly` by 1 at almost any z."""
    direction, count = _direction(z, affine), len(z) * (len(z) + 1) / 2
    # The mean rise is `count`. A limit of three times that seldom binds, so adds little bias.
    return direction / jnp.maximum(_form(direction, z, z), count * (0.03 if evenly else 3))


def bowl_step(
    S: jax.Array, z: jax.Array, d: jax.Array, by: Real, affine: bool
) -> tuple[jax.Array, jax.Array]:
    """The changes in K and S that raise −dᵀSd by about `by`, where d = u + K·z.

    Both are limited. While the bowl is nearly flat, a full step would throw its peak far away.
    """
    tilt, bend = 9 * d[:, None] * _whitened(z, affine)[None], _direction(d, affine=False)
    count = tilt.size + len(d) * (len(d) + 1) / 2
    by /= jnp.maximum(_form(tilt, d, z) + _form(bend, d, d), count)
    move, growth = -by / 2 * solve_definite(S, tilt), -by * solve_definite(S, bend)
    move /= jnp.maximum(1, jnp.sqrt(jnp.sum(move**2)) / _MOST_MOVE)
    share = 1 / jnp.maximum(1, jnp.sqrt(jnp.sum(growth**2)))
    # With its second-order term, a step of any size leaves S positive definite.
    return move, -by * share * (bend + bend @ growth * (share / 2))


def _direction(z: jax.Array, affine: bool) -> jax.Array:
    """D(z), such that the mean of (zᵀGz)·D(z) is G for every symmetric G."""
    if affine:
        squares = 45 / 4 * (z[:-1] ** 2 - 1 / 3)
        diagonal = jnp.append(squares, 1 - squares.sum() / 3)
    else:
        diagonal = 45 / 4 * (z * z - jnp.sum(z * z) * (5 / (4 + 5 * len(z))))
    z = _whitened(z, affine)
    return jnp.where(jnp.eye(len(z), dtype=bool), diagonal[None], 9 / 2 * (z[:, None] * z[None]))


def _whitened(z: jax.Array, affine: bool) -> jax.Array:
    """The constant has three times the mean square of the other inputs."""
    return jnp.append(z[:-1], z[-1] / 3) if affine else z


def _form(matrix: jax.Array, left: jax.Array, right: jax.Array) -> jax.Array:
    return jnp.sum(left * product(matrix, right))
