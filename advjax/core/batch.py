"""Many transitions at once, for learners that take a gradient over them."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp

from advjax.core.transition import Transition


class Ending(NamedTuple):
    """Holding `action` for `dt` from `state` ended the episode, and earned `reward` in all.

    An ending's reward rate grows as 1/dt, and at dt = 0 no step ends anything. So endings travel
    apart from transitions, and in amounts rather than rates.
    """

    state: jax.Array
    action: jax.Array
    dt: jax.Array
    reward: jax.Array
    is_real: jax.Array
    """False where this only fills a place in a batch."""

    @classmethod
    def of(cls, step: Transition) -> Self:
        return cls(step.state, step.action, step.dt, step.reward, step.terminated)


class Batch(NamedTuple):
    """Every array has a leading axis, over the members of the batch."""

    transitions: Transition
    is_real: jax.Array
    """False for a transition to be ignored, such as one that starts after the end."""
    endings: Ending | None = None
    """None if episodes never end."""
    survey: Any = None
    """A fixed batch that shows the problem's scales. Without one, the first batch does."""

    @classmethod
    def of(cls, transitions: Transition) -> Self:
        """Your own stacked transitions as a batch. `dt` and `gamma` may be single numbers."""
        shape, can_end = jnp.shape(transitions.reward_rate), transitions.terminated is not False
        shared = ("dt", "gamma", "terminated")
        each = {name: jnp.broadcast_to(getattr(transitions, name), shape) for name in shared}
        transitions = transitions._replace(**each)
        return cls(transitions, jnp.ones(shape, bool), Ending.of(transitions) if can_end else None)

    @property
    def goes_on(self) -> jax.Array:
        return self.is_real & ~self.transitions.terminated


def mean_where(values: jax.Array, counts: jax.Array) -> jax.Array:
    """The mean over the leading axis of the members that count, or 0 if none does."""
    kept = jnp.where(jnp.expand_dims(counts, range(1, values.ndim)), values, 0)
    return kept.sum(0) / jnp.maximum(counts.sum(dtype=values.dtype), 1)
