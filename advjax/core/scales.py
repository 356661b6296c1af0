"""The sizes of things in a problem whose actions have no bounds."""

from typing import Any, NamedTuple

import jax

from advjax.core.arrays import Real
from advjax.core.component import Component
from advjax.core.spaces import Space


class Scales(NamedTuple):
    """What an experimenter would work out before choosing rates. It holds no policy."""

    actions: jax.Array
    """For each action, a departure from the greedy one that is worth trying."""
    reward_rate: Real
    """What such a departure costs a second."""
    value: Real
    """A cost for each state's full range that calls for actions of about the right size."""
    seconds: Real
    """How much of the problem's time V can safely catch up on in one update."""


class Unbounded(Component, Space):
    """All vectors. Random ones are drawn from within ±`extent`."""

    extent: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return self.extent.shape

    def sample(self, key: jax.Array, dtype: Any = float) -> jax.Array:
        return self.extent * jax.random.uniform(key, self.shape, dtype, minval=-1)
