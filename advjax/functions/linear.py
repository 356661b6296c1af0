"""Functions that are linear in their weights."""

from typing import Any

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real
from advjax.core.protocols import Function


class Linear(Function):
    """f = w·φ, for a vector of features φ. `LeastSquaresAdvantage` can fit any subclass."""

    def features(self, x: jax.Array, u: Any = None) -> jax.Array:
        raise NotImplementedError

    def touched(self, x: jax.Array, u: Any = None) -> tuple[jax.Array | None, jax.Array]:
        """The positions and values of the features that may not be 0; None, if that is all."""
        return None, self.features(x, u)

    def __call__(self, weights: jax.Array, x: jax.Array, u: Any = None) -> jax.Array:
        return jnp.sum(weights * self.features(x, u))

    def nudge(self, weights: jax.Array, x: jax.Array, u: Any = None, *, by: Real) -> jax.Array:
        return self.constrain(weights + by * self.features(x, u))
