"""What stands in for a transition's velocity when only states were seen."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp


class Samples(NamedTuple):
    """States along a trajectory, and a filter's taps, which turn values there into a slope."""

    states: jax.Array
    taps: jax.Array
    """Per second. They sum to 0."""

    def slope(self, value: Callable[[jax.Array], jax.Array]) -> jax.Array:
        values = jax.vmap(value)(self.states)
        return jnp.sum(self.taps * (values - values[0]))  # V's level must not leak in by rounding
