"""A problem's states and actions, with their units taken out."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.choices import Choices
from advjax.core.protocols import Environment
from advjax.core.spaces import Box, Discrete
from advjax.core.spread import spread
from advjax.core.transition import Transition

STRAYED, FARTHEST = 1.5, 6.0
"""Experience is gathered within the first of these times the box; on a good path, the second."""


class View(NamedTuple):
    """Maps what is observed of `env`'s states, and a box of actions, onto [−1, 1].

    An environment may define `observation(x)`; otherwise the state itself is observed.
    """

    env: Environment
    centre: Any
    radius: Any

    @classmethod
    def of(cls, env: Environment) -> Self:
        if not isinstance(env.states, Box):
            raise TypeError(f"Scales can only be read from states in a Box; got {env.states!r}")
        seen = jax.vmap(cls(env, 0, 1).state)(spread(env.states, env.dtype))
        low, high = seen.min(0), seen.max(0)
        return cls(env, (high + low) / 2, jnp.where(high > low, (high - low) / 2, 1))

    @property
    def states(self) -> Box:
        return Box(-1, np.ones(self.centre.shape))

    @property
    def actions(self) -> Box | Discrete:
        space = self.env.actions
        return Box(-1, np.ones(space.shape)) if isinstance(space, Box) else Discrete(space.size)

    def state(self, x: jax.Array) -> jax.Array:
        seen = self.env.observation(x) if hasattr(self.env, "observation") else x
        return (seen - self.centre) / self.radius

    def action(self, u: jax.Array) -> jax.Array:
        space = self.env.actions
        if isinstance(space, Box):
            return space.to_unit(u, self.env.dtype)
        return space.index(u) if isinstance(space, Choices) else u

    def real_action(self, u: jax.Array) -> jax.Array:
        """The inverse of `action`."""
        space = self.env.actions
        if isinstance(space, Box):
            return space.clip(space.from_unit(u, self.env.dtype))
        return space.member(u, self.env.dtype) if isinstance(space, Choices) else u

    def transition(self, step: Transition) -> Transition:
        return step._replace(
            state=self.state(step.state),
            action=self.action(step.action),
            next_state=self.state(step.next_state),
            velocity=jax.jvp(self.state, (step.midpoint,), (step.velocity,))[1],
            mirror=step.mirror and self.transition(step.mirror),
        )

    def is_within(self, x: jax.Array, times: Any) -> jax.Array:
        """Whether x is finite, and inside the box of states enlarged `times` times."""
        return jnp.all(jnp.abs(self.state(x)) <= times)
