"""How a problem's states move, which decides the rates that a basis can bear."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.choices import Choices
from advjax.core.protocols import Environment
from advjax.core.spaces import Box, Discrete
from advjax.core.spread import spread
from advjax.functions.slopes import velocity_of

_PROBES = 64


class Motion(NamedTuple):
    """What random actions show, in states spread over the box."""

    speeds: jax.Array
    """For each axis, the most boxes that a state crosses in a second."""
    fading: jax.Array
    """The discount's rate, per second."""
    is_random: Any
    """Whether one state and action can lead to different places."""
    can_end: Any
    wraps: Any
    """For each axis, whether it is an angle that the box spans once; None if none can be."""

    @classmethod
    def of(cls, env: Environment) -> Self | None:
        """None where states are discrete, or are known only from logs."""
        is_spread = isinstance(env.states, Box) and isinstance(
            env.actions, Box | Choices | Discrete
        )
        if not is_spread or (hasattr(env, "has") and not env.has("dynamics")):
            return None
        low, high = env.states.bounds(env.dtype)
        states = spread(env.states, env.dtype, _PROBES)
        actions = spread(env.actions, env.dtype, _PROBES, seed=1)

        def pace(x: jax.Array, u: jax.Array, key: jax.Array) -> Any:
            step = env.transition(x, u, key)
            return velocity_of(step) / (high - low), step.terminated is not False

        keys = jax.random.split(jax.random.key(0), (2, _PROBES))
        paces, ends = jax.vmap(jax.vmap(pace), (None, None, 0))(states, actions, keys)
        paces = jnp.where(jnp.isfinite(paces), paces, 0)
        is_random = (paces[0] != paces[1]).any()
        speeds, wraps = jnp.abs(paces).max((0, 1)), _wraps(env, states, high - low)
        return cls(speeds, -jnp.log(env.gamma), is_random, ends.any(), wraps)

    def seconds_to_cross(self, cells: Any) -> jax.Array:
        """The least time in which a value fades, or a state crosses one of `cells` to an axis."""
        pace = jnp.max(self.speeds * np.asarray(cells, self.speeds.dtype)) + self.fading
        return 1 / jnp.where(pace > 0, pace, 1)


def _wraps(env: Environment, states: np.ndarray, sides: np.ndarray) -> jax.Array | None:
    """An axis wraps if it is observed, and moving by the box's side changes nothing seen."""
    if not hasattr(env, "observation") or (hasattr(env, "observe") and not env.has("observe")):
        return None
    observe = jax.vmap(env.observation)
    seen = observe(states)
    slack = 1e-3 * (seen.max(0) - seen.min(0))[None]

    def is_unchanged(move: Any) -> jax.Array:
        return (jnp.abs(observe(states + move[None]) - seen) <= slack).all()

    moves = jnp.diag(sides)
    return jax.vmap(is_unchanged)(moves) & ~jax.vmap(is_unchanged)(0.3 * moves)
