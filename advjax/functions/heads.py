"""How a network's outputs for a state become a value for every action."""

from typing import Any, Self

import jax
import jax.numpy as jnp

from advjax.core.component import Component
from advjax.core.spaces import Box, Discrete
from advjax.functions.ascent import Point, climb


class Head(Component):
    """A family of functions of the action whose maximum is easy to find."""

    def for_q(self) -> Self:
        """This head as it suits Q, which differs far less between actions than A does."""
        return self

    def size(self, actions: Any) -> int:
        """How many outputs pick one member of the family. Raise if `actions` do not suit."""
        raise NotImplementedError

    def value(self, outputs: jax.Array, actions: Any, u: jax.Array) -> jax.Array:
        raise NotImplementedError

    def greedy(self, outputs: jax.Array, actions: Any) -> jax.Array:
        raise NotImplementedError


class DiscreteHead(Head):
    """One output for each action."""

    def size(self, actions: Any) -> int:
        if not isinstance(actions, Discrete):
            raise TypeError(f"DiscreteHead needs Discrete actions; got {actions!r}")
        return actions.size

    def value(self, outputs: jax.Array, actions: Any, u: jax.Array) -> jax.Array:
        # A masked sum, because the gradient of an index is a slow scatter.
        return jnp.where(jnp.arange(actions.size, dtype=jnp.int32) == u, outputs, 0).sum()

    def greedy(self, outputs: jax.Array, actions: Any) -> jax.Array:
        return jax.lax.argmax(outputs, 0, jnp.int32)


class QuadraticHead(Head):
    """c + a·u − |Lᵀu|², with L lower triangular: concave in u, with one maximum in the box.

    This is exact as dt goes to 0 if dx/dt is linear in u and the reward is quadratic in it.

    Args:
        sweeps: passes of coordinate ascent, which finds the maximum over several actions.
    """

    sweeps: int = 16

    def size(self, actions: Any) -> int:
        if not isinstance(actions, Box):
            raise TypeError(f"QuadraticHead needs actions in a Box; got {actions!r}")
        (m,) = actions.shape
        return 1 + m + m * (m + 1) // 2

    def value(self, outputs: jax.Array, actions: Any, u: jax.Array) -> jax.Array:
        slope, curvature = self._terms(outputs, u.size)
        return outputs[0] + (u * (slope - (curvature * u[None]).sum(1))).sum()

    def greedy(self, outputs: jax.Array, actions: Any) -> jax.Array:
        (m,), (low, high) = actions.shape, actions.bounds(outputs.dtype)
        slope, curvature = self._terms(outputs, m)

        def best_along(i: int, u: Point) -> jax.Array:
            pull = slope[i] / 2 - sum(curvature[i, j] * u[j] for j in range(m) if j != i)
            return jnp.clip(pull / curvature[i, i], low[i], high[i])

        return climb(best_along, [jnp.zeros_like(outputs[0])] * m, self.sweeps)

    @staticmethod
    def _terms(outputs: jax.Array, m: int) -> tuple[jax.Array, jax.Array]:
        """a, and L·Lᵀ."""
        slope, diagonal, below = jnp.split(outputs[1:], [m, 2 * m])
        diagonal = jax.nn.softplus(diagonal) + 1e-4

        def entry(i: int, j: int) -> Any:
            return diagonal[i] if i == j else below[i * (i - 1) // 2 + j]

        def product(i: int, j: int) -> Any:
            return sum(entry(i, k) * entry(j, k) for k in range(min(i, j) + 1))

        return slope, jnp.array([[product(i, j) for j in range(m)] for i in range(m)])
