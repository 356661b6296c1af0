"""The multilayer perceptron."""

import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.checks import whole_number
from advjax.functions.network import Network

_HIDDEN_GAIN, _OUTPUT_GAIN = 1.5, 0.1


class MLP(Network):
    """`depth` hidden layers of `width` smooth units, for inputs of about ±1.

    Args:
        activation: it should be smooth, since advantage updating learns from V's slope.
    """

    width: int = 32
    depth: int = 2
    activation: Any = None

    def validate(self) -> None:
        whole_number("width", self.width, least=1)
        whole_number("depth", self.depth)
        if not (self.activation is None or callable(self.activation)):
            raise TypeError(f"activation must be like jax.nn.tanh; got {self.activation!r}")

    def init(self, key: jax.Array) -> jax.Array:
        """All the weights in one vector, which halves the time that compiling takes."""
        gains = [*[_HIDDEN_GAIN] * self.depth, _OUTPUT_GAIN]
        layers = zip(gains, self._shapes(), strict=True)
        parts = [np.full((n + 1) * m, gain * (3 / (n + 1)) ** 0.5) for gain, (n, m) in layers]
        ranges = np.concatenate(parts, dtype=np.float32)
        return jax.random.uniform(key, ranges.shape, jnp.float32, -1, 1) * ranges

    def layers(self, weights: jax.Array) -> list[tuple[jax.Array, jax.Array]]:
        """Each layer's matrix and bias."""
        shapes = self._shapes()
        parts = jnp.split(weights, np.cumsum([(n * m, m) for n, m in shapes])[:-1])
        return [(parts[2 * i].reshape(shape), parts[2 * i + 1]) for i, shape in enumerate(shapes)]

    def outputs(self, weights: jax.Array, x: jax.Array) -> jax.Array:
        *hidden, last = self.layers(weights)
        for matrix, bias in hidden:
            x = (self.activation or _ramp)(x @ matrix + bias)
        return x @ last[0] + last[1]

    def _shapes(self) -> list[tuple[int, int]]:
        return [*itertools.pairwise([*self.states.shape, *[self.width] * self.depth, self.size])]


def _ramp(x: jax.Array) -> jax.Array:
    """Shaped like SiLU, but with a square root in place of its slower exponential."""
    return x * (0.5 + 0.5 * x * jax.lax.rsqrt(x * x + 2))
