"""The maximum-likelihood model of a finite problem, from counts of what has happened."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real
from advjax.core.checks import whole_number
from advjax.core.lookup import add, pack, pick, put, take, unpack
from advjax.core.protocols import Environment
from advjax.core.transition import Transition


class EstimatedModel(NamedTuple):
    """Slots [state, action, outcome]. When all are full, a new outcome replaces the rarest."""

    destinations: jax.Array
    counts: jax.Array
    reward_rates: jax.Array

    @classmethod
    def empty(cls, states: int, actions: int, outcomes: int) -> Self:
        shape = states, actions, outcomes
        return cls(jnp.zeros(shape, jnp.int32), jnp.zeros(shape, int), jnp.zeros(shape))

    def has_tried(self, x: jax.Array, u: jax.Array) -> jax.Array:
        return take(self.counts, x, u).max() > 0

    def observe(self, transition: Transition) -> "EstimatedModel":
        x, u = transition.state, transition.action
        destination = pack(transition.next_state, transition.terminated)
        counts = take(self.counts, x, u)
        matches = (take(self.destinations, x, u) == destination) & (counts > 0)
        slot = jax.lax.argmin(jnp.where(matches, -1, counts), 0, jnp.int32)
        count = jnp.where(matches, counts, 0).sum() + 1
        surprise = transition.reward_rate - take(self.reward_rates, x, u, slot)
        return EstimatedModel(
            put(self.destinations, x, u, slot, value=destination),
            put(self.counts, x, u, slot, value=count),
            add(self.reward_rates, x, u, slot, amount=surprise / count.astype(surprise.dtype)),
        )

    def imagine(self, x: jax.Array, u: jax.Array, like: Transition, key: jax.Array) -> Transition:
        """A random outcome of an action that has been tried, with the dt and γ of `like`."""
        slot = pick(take(self.counts, x, u), key)
        next_state, ends = unpack(take(self.destinations, x, u, slot))
        reward_rate = take(self.reward_rates, x, u, slot)
        return Transition(x, u, reward_rate, next_state, None, like.dt, like.gamma, ends)

    def backup(self, values: jax.Array, g: Real, dt: Real, untried: Real) -> jax.Array:
        """R + g·ΣP·V(x′) for every state and action."""
        next_states, ends = unpack(self.destinations)
        future = jnp.where(ends, 0, values.at[next_states].get(mode="promise_in_bounds"))
        counts = self.counts.astype(values.dtype)
        total, tries = (counts * (self.reward_rates * dt + g * future)).sum(2), counts.sum(2)
        return jnp.where(tries > 0, total / jnp.maximum(tries, 1), untried)


def require_outcomes(outcomes: int | None) -> None:
    if outcomes is not None:
        whole_number("outcomes", outcomes, least=1)


def slots_for(outcomes: int | None, env: Environment) -> int:
    """Room for every outcome of an action. Only this size is taken from the true model."""
    return outcomes or getattr(env, "most_outcomes", 2 * env.states.size)
