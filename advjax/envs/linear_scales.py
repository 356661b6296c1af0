"""The ranges and the pace of learning that suit a linear system."""

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Real
from advjax.core.riccati import lyapunov
from advjax.core.spaces import Box

_TOLERATED_SPREAD = 4


@jax.tree_util.register_static
class BalancedBox(Box):
    """A box that was worked out from the matrices, and is again when they are replaced."""


def balanced_states(A: np.ndarray, B: np.ndarray, Q: np.ndarray, R: np.ndarray) -> BalancedBox:
    """Ranges of at most ±1, in which the states act on each other and on the cost about equally."""
    from scipy.linalg import matrix_balance

    hamiltonian = np.block([[A, B @ np.linalg.solve(R, B.T)], [Q, A.T]])
    _, (units, _) = matrix_balance(hamiltonian, permute=False, separate=True)
    ranges = np.sqrt(np.divide(*np.split(units, 2)))
    ranges /= ranges.max()
    if ranges.min() * _TOLERATED_SPREAD >= 1:
        ranges[:] = 1
    return BalancedBox(-ranges, ranges)


def scatter(closed_loop: jax.Array, dt: Real) -> jax.Array:
    """How much noise value iteration from single states makes, for each second that it advances.

    An error in V changes at some rate. One sample of that rate pushes V in a random direction, and
    so makes a new error. This is the squared rate, summed for as long as a random error lasts.
    """
    n = len(closed_loop)
    rows, columns = np.triu_indices(n)
    basis = np.zeros((len(rows), n, n), closed_loop.dtype)
    entries, index = np.where(rows == columns, 1, 0.5**0.5), np.arange(len(rows))
    basis[index, rows, columns] = basis[index, columns, rows] = entries
    rates = jax.vmap(lambda P: (2 * P + dt * closed_loop.T @ P) @ closed_loop)(basis)
    operator = jnp.einsum("aij,bij->ab", basis, rates)
    return jnp.trace(lyapunov(operator, operator.T @ operator, dt)) / len(rows)
