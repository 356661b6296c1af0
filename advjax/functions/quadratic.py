"""The quadratics of section 6."""

from typing import Any, Self

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real
from advjax.core.checks import require_positive
from advjax.core.spaces import Box
from advjax.functions.linear import Linear


class Quadratic(Linear):
    """V = w1·x², and A or Q = w2·x² + w3·x·u + w4·u², kept concave in u.

    The paper is silent on a fit that turns convex. Its maximum then jumps between the ends of the
    action range, and at small dt most Q-learners diverge. Setting w4 ← −|w4| after every change
    prevents that, and leaves the number of steps to learn as it was.

    Args:
        initial_range: weights start uniformly within ± this.
    """

    initial_range: Real = 1e-4

    def validate(self) -> None:
        require_positive("initial_range", self.initial_range)

    def prepare(self, states: Any, actions: Any = None) -> Self:
        for space in (states, actions or states):
            if not isinstance(space, Box) or space.shape != (1,):
                raise TypeError(f"Quadratic needs boxes of one dimension; got {space!r}")
        return super().prepare(states, actions)

    def init(self, key: jax.Array) -> jax.Array:
        size = 1 if self.actions is None else 3
        return self.constrain(self.initial_range * jax.random.uniform(key, (size,), minval=-1))

    def features(self, x: jax.Array, u: Any = None) -> jax.Array:
        return x * x if u is None else jnp.concatenate([x * x, x * u, u * u])

    def gain(self, weights: jax.Array) -> jax.Array:
        return (weights[1] / (2 * weights[2])).reshape(1, 1)

    def greedy(self, weights: jax.Array, x: jax.Array) -> jax.Array:
        return self.actions.clip(-self.gain(weights) @ x)

    def constrain(self, weights: jax.Array) -> jax.Array:
        if self.actions is None:
            return weights
        # A w4 of exactly 0, which float32 does reach, would make the gain 0/0.
        curvature = jnp.maximum(jnp.abs(weights[2:]), jnp.finfo(weights.dtype).tiny ** 0.5)
        return jnp.concatenate([weights[:2], -curvature])

    def default_rates(self, dt: Real) -> dict[str, Real]:
        return {
            "q": 1 / (1 + dt) ** 2,
            "alpha": 0.5,
            "beta": 0.2 / (1 + dt),
            "omega": 0.4,
        }
