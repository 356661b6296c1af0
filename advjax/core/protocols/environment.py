"""What a problem must provide."""

import math
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp

from advjax.core.arrays import cast_reals
from advjax.core.checks import require, require_non_negative
from advjax.core.component import Component
from advjax.core.transition import Transition


class Environment(Component):
    """A problem. It has `dt`, `gamma`, and the spaces `states` and `actions`."""

    if TYPE_CHECKING:  # Subclasses declare these as they like: fields, constants or properties.

        def __getattr__(self, name: str) -> Any: ...

    def step(self, state: jax.Array, action: jax.Array, key: jax.Array) -> Transition:
        raise NotImplementedError(f"{type(self).__name__} must define step(state, action, key)")

    def transition(self, state: jax.Array, action: jax.Array, key: jax.Array) -> Transition:
        """`step`, with its output checked and brought to this problem's dtype."""
        step = self.step(state, cast_reals(action, self.dtype), key)
        name = f"{type(self).__name__}.step"
        if not isinstance(step, Transition):
            raise TypeError(f"{name} must return an advjax.Transition; got {type(step).__name__}")
        if jnp.size(step.reward_rate) != 1 or jnp.shape(step.next_state) != jnp.shape(state):
            raise ValueError(
                f"{name} must give one reward_rate and a next_state of shape {jnp.shape(state)}; "
                f"got shapes {jnp.shape(step.reward_rate)} and {jnp.shape(step.next_state)}"
            )
        tidied = {"reward_rate": jnp.asarray(step.reward_rate, self.dtype).reshape(())}
        if step.terminated is not False:
            tidied["terminated"] = _shaped(name, "terminated", step.terminated, ()).astype(bool)
        if not isinstance(step.velocity, tuple | None):
            tidied["velocity"] = _shaped(name, "velocity", step.velocity, jnp.shape(state))
        return cast_reals(step._replace(**tidied), self.dtype)

    def reset(self, key: jax.Array) -> jax.Array:
        """The first state of an episode."""
        return self.states.sample(key, self.dtype)

    def validate(self) -> None:
        require_non_negative("dt", self.dt)
        require("gamma", self.gamma, lambda g: (g > 0) & (g <= 1), "above 0 and at most 1")

    @property
    def dtype(self) -> Any:
        """The dtype of real numbers in this problem."""
        return jnp.result_type(self.dt, self.gamma, float)


def _shaped(name: str, field: str, value: Any, shape: tuple[int, ...]) -> jax.Array:
    array = jnp.asarray(value)
    if array.size != math.prod(shape):
        raise ValueError(f"{name} must give {field} the shape {shape}; got {array.shape}")
    return array.reshape(shape)
