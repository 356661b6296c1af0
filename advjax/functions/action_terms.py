"""How a basis depends on the action: each feature of x has one weight for each term ψ(u).

The vector of terms is never longer than 1. A function of u alone is a vector of coefficients c.
"""

import itertools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.choices import Choices
from advjax.core.spaces import Box, Discrete
from advjax.functions.ascent import Point, climb


class Blocks:
    """One term for each of a finite set of actions."""

    def __init__(self, space: Discrete | Choices) -> None:
        self.space, self.size = space, space.size
        self.level = dict.fromkeys(range(self.size), 1.0)
        """The coefficients, by position, of the function that is 1 for every action."""

    def __call__(self, u: jax.Array, dtype: Any) -> jax.Array:
        return (jnp.arange(self.size) == self.index(u)).astype(dtype)

    def index(self, u: jax.Array) -> jax.Array:
        return self.space.index(u) if isinstance(self.space, Choices) else u

    def best(self, c: jax.Array, x: jax.Array) -> jax.Array:
        if isinstance(self.space, Choices):
            return self.space.member(jax.lax.argmax(c, 0, jnp.int32), c.dtype)
        return jax.lax.argmax(self.space.mask(x, c), 0, jnp.int32)


class Parabola:
    """A quadratic in z, the action scaled to [−1, 1]: 1, each zᵢ, each zᵢ², and each zᵢzⱼ.

    The terms are orthogonal over the box, so all are learned at one pace, and an error in the
    level does not tilt the policy.
    """

    def __init__(self, space: Box) -> None:
        self.space, (self.count,) = space, space.shape
        self.pairs = list(itertools.combinations(range(self.count), 2))
        self.size = 1 + 2 * self.count + len(self.pairs)
        self.longest = math.sqrt(1 + 8 * self.count + 9 * len(self.pairs))
        self.level = {0: self.longest}

    def __call__(self, u: jax.Array, dtype: Any) -> jax.Array:
        z = self.space.to_unit(u, dtype)
        mixed = [3 * z[i : i + 1] * z[j : j + 1] for i, j in self.pairs]
        terms = [jnp.ones(1, dtype), 3**0.5 * z, 5**0.5 / 2 * (3 * z * z - 1), *mixed]
        return jnp.concatenate(terms) / self.longest

    def best(self, c: jax.Array, x: jax.Array) -> jax.Array:
        """The exact maximum for one action. Several climb along each in turn."""
        n = self.count

        def best_along(i: int, z: Point) -> jax.Array:
            slope = 3**0.5 * c[1 + i]
            for place, pair in enumerate(self.pairs, 1 + 2 * n):
                if i in pair:
                    slope += 3 * c[place] * z[sum(pair) - i]
            return _peak(slope, -3 * 5**0.5 * c[1 + n + i])

        return self.space.from_unit(climb(best_along, [jnp.zeros((), c.dtype)] * n), c.dtype)


class Constant:
    """The one term of a value function."""

    size = 1

    def __call__(self, u: None, dtype: Any) -> Any:
        return np.ones(1, dtype)


def terms_for(actions: Any) -> Any:
    if actions is None:
        return Constant()
    if isinstance(actions, Discrete | Choices):
        return Blocks(actions)
    if isinstance(actions, Box):
        return Parabola(actions)
    raise TypeError(f"actions must be a Box, Choices or Discrete; got {actions!r}")


def _peak(slope: jax.Array, bend: jax.Array) -> jax.Array:
    """Where slope·z − bend·z²/2 is highest in [−1, 1]. Unless it is concave, that is at an end."""
    is_inside = bend > jnp.abs(slope)
    end = jnp.where((slope == 0) & (bend < 0), 1, jnp.sign(slope))
    return jnp.where(is_inside, slope / jnp.where(is_inside, bend, 1), end)
