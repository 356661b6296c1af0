"""Riccati and Lyapunov equations in rates, so that one method serves every dt from 0 up.

A system here is x′ = x + dt·(a·x + b·u), with a cost of dt·zᵀ·cost·z a step for z = (x, u). Nothing
divides by dt, and dt = 0 gives the continuous equations. All of it can be traced.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.linalg import solve_triangular

from advjax.core.arrays import Real
from advjax.core.matrices import symmetric

_SIGN_ITERATIONS = 20
_REFINEMENTS = 3


class Regulator(NamedTuple):
    value: jax.Array
    """P: the least cost from x is xᵀ·P·x."""
    gain: jax.Array
    """K: the best action is −K·x."""
    curvature: jax.Array
    """S: acting d away from the best costs dᵀ·S·d more a second."""
    closed_loop: jax.Array
    """a − b·K."""
    error: jax.Array
    """An estimate of P's relative error."""


def regulator(a: jax.Array, b: jax.Array, cost: jax.Array, dt: Real) -> Regulator:
    """The stabilising solution: a first answer by the matrix sign, polished by Newton's method."""
    n = len(a)
    identity = jnp.eye(n, dtype=a.dtype)

    def refine(P: jax.Array, _: None) -> tuple[jax.Array, Regulator]:
        S = cost[n:, n:] + dt * b.T @ P @ b
        K = jnp.linalg.solve(S, cost[n:, :n] + b.T @ P @ (identity + dt * a))
        closed, policy = a - b @ K, jnp.concatenate([identity, -K])
        residual = policy.T @ cost @ policy + 2 * P @ closed + dt * closed.T @ P @ closed
        # The residual is 0 at the answer, so only its own derivative counts.
        change = lyapunov(lax.stop_gradient(closed), symmetric(residual), lax.stop_gradient(dt))
        rounding = jnp.finfo(P.dtype).eps * dt * jnp.abs(cost[:n, :n]).max()
        error = (jnp.abs(change).max() + rounding) / (jnp.abs(P).max() + jnp.finfo(P.dtype).tiny)
        return P + change, Regulator(P, K, S, closed, error)

    first = _first_answer(*lax.stop_gradient((a, b, cost, dt)))
    _, rounds = lax.scan(refine, first, length=_REFINEMENTS + 1)
    return jax.tree.map(lambda leaf: leaf[-1], rounds)


def lyapunov(a: jax.Array, cost: jax.Array, dt: Real) -> jax.Array:
    """X with aᵀX + Xa + dt·aᵀXa + cost = 0: the total cost of a stable system left alone."""
    # The bilinear transform turns this into the equation for dt = 0.
    transform = jnp.linalg.inv(jnp.eye(len(a), dtype=a.dtype) + dt / 2 * a)

    def iterate(_: int, pair: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        matrix, total = pair
        scale, inverse = _scaled_inverse(matrix)
        return (scale * matrix + inverse) / 2, scale * (total + inverse.T @ total @ inverse) / 2

    start = a @ transform, transform.T @ cost @ transform
    return symmetric(lax.fori_loop(0, _SIGN_ITERATIONS, iterate, start)[1]) / 2


def _first_answer(a: jax.Array, b: jax.Array, cost: jax.Array, dt: Real) -> jax.Array:
    """P, from the stable subspace of the Hamiltonian."""
    n = len(a)
    identity = jnp.eye(n, dtype=a.dtype)
    shift, reach = jnp.split(jnp.linalg.solve(cost[n:, n:], jnp.hstack([cost[n:, :n], b.T])), 2, 1)
    a, q, g = a - b @ shift, cost[:n, :n] - cost[:n, n:] @ shift, b @ reach
    hamiltonian = jnp.block([[a, -g], [-q, -a.T]])
    midpoint = jnp.eye(2 * n, dtype=a.dtype) + dt / 2 * jnp.block([[a, g], [-q, a.T]])

    def iterate(_: int, matrix: jax.Array) -> jax.Array:
        scale, inverse = _scaled_inverse(matrix)
        return (scale * matrix + inverse) / 2

    sign = lax.fori_loop(0, _SIGN_ITERATIONS, iterate, jnp.linalg.solve(midpoint, hamiltonian))
    left, right = jnp.split(sign + jnp.block([[identity, 0 * a], [0 * a, identity]]), 2, 1)
    basis, triangle = jnp.linalg.qr(right)
    return symmetric(-solve_triangular(triangle, basis.T @ left))


def _scaled_inverse(matrix: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The c that gives c·matrix a determinant of ±1, which speeds the sign up, and (c·matrix)⁻¹."""
    factors = jax.scipy.linalg.lu_factor(matrix)
    scale = jnp.exp(-jnp.log(jnp.abs(jnp.diag(factors[0]))).mean())
    identity = jnp.eye(len(matrix), dtype=matrix.dtype)
    return scale, jax.scipy.linalg.lu_solve(factors, identity) / scale
