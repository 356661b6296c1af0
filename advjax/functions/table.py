"""Lookup tables."""

from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core import lookup
from advjax.core.arrays import Real
from advjax.core.checks import refuse_where, require
from advjax.core.protocols import Environment, Function, Learner
from advjax.core.rates import RobbinsMonro, SampleGain
from advjax.core.spaces import Discrete
from advjax.core.transition import Transition


class Table(Function):
    """One weight for each state, or each state and action. An update writes one entry.

    Args:
        initial: the weights at the start: one number, or an array of the table's shape.
    """

    initial: Any = 0.0

    is_piecewise_constant = True

    def validate(self) -> None:
        require("initial", self.initial, np.isfinite, "finite")

    def prepare(self, states: Any, actions: Any = None) -> Self:
        for space in (states, actions or states):
            if not isinstance(space, Discrete):
                raise TypeError(f"A Table needs Discrete states and actions; got {space!r}")
        table = super().prepare(states, actions)
        if np.shape(self.initial) not in ((), table.shape):
            raise ValueError(
                f"initial must be one number or have the table's shape, {table.shape}; "
                f"got {np.shape(self.initial)}"
            )
        return table

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(space.size for space in (self.states, self.actions) if space is not None)

    def init(self, key: jax.Array) -> jax.Array:
        return jnp.broadcast_to(jnp.asarray(self.initial, float), self.shape)

    def __call__(self, weights: jax.Array, x: jax.Array, u: Any = None) -> jax.Array:
        return lookup.take(weights, *_index(x, u))

    def action_values(self, weights: jax.Array, x: jax.Array) -> jax.Array:
        return self.actions.mask(x, lookup.take(weights, x))

    def greedy(self, weights: jax.Array, x: jax.Array) -> jax.Array:
        return jax.lax.argmax(self.action_values(weights, x), 0, jnp.int32)

    def maximum(self, weights: jax.Array, x: jax.Array) -> jax.Array:
        return self.action_values(weights, x).max()

    def nudge(self, weights: jax.Array, x: jax.Array, u: Any = None, *, by: Real) -> jax.Array:
        return lookup.add(weights, *_index(x, u), amount=by)

    def difference_quotient(self, weights: jax.Array, transition: Transition) -> jax.Array:
        change = self(weights, transition.next_state) - self(weights, transition.state)
        return change / transition.dt

    def default_rates(self, dt: Real) -> dict[str, Real]:
        # V, like Q, must carry rewards over a horizon of many steps, at an effective rate of β/dt.
        # A only averages samples, which are noisier when steps are short, so its gain falls sooner.
        return {
            "q": RobbinsMonro(),
            "alpha": SampleGain(),
            "beta": RobbinsMonro(dt),
            "omega": 0.1,
            "beta_per_alpha": dt,  # Theorem 1's condition, for an α that the user chose
        }


def require_finite(learner: Learner, env: Environment) -> None:
    """Raise unless `env` suits a learner that works only on tables."""
    name = type(learner).__name__
    if not (isinstance(env.states, Discrete) and isinstance(env.actions, Discrete)):
        raise TypeError(
            f"{name} needs Discrete states and actions, as in a FiniteMDP; "
            f"got {env.states!r} and {env.actions!r}"
        )
    refuse_where(f"{name} needs dt > 0, since a table has no slope", lambda dt: dt == 0, env.dt)


def _index(x: jax.Array, u: Any) -> tuple[Any, ...]:
    return (x,) if u is None else (x, u)
