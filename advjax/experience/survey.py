"""A fixed sample of a problem, from which its scales are read."""

from functools import partial
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Real, cast_reals, either
from advjax.core.batch import Batch, Ending, mean_where
from advjax.core.protocols import Environment
from advjax.core.spread import PROBES, spread
from advjax.core.transition import Transition
from advjax.core.view import View

_DISCERNIBLE = 0.12  # of the pace: less decay than this may be only the noise of the survey
_SLACK = 2  # Decay that is only this many times faster is not stiffness.


def member(env: Environment, step: Transition) -> Batch:
    """One transition from a random state, and any ending at or just beyond it."""
    if step.terminated is False:
        return Batch(step, jnp.array(True))
    if not hasattr(env, "ending_ahead"):
        return Batch(step, jnp.array(True), Ending.of(step))
    is_real, ahead = (
        ~env.is_over(step.state),
        env.ending_ahead(step.state, step.action, step.velocity),
    )
    has_ended = is_real & step.terminated
    ending = either(has_ended, Ending.of(step), ahead)
    return Batch(step, is_real, ending)


def survey(env: Environment) -> Batch:
    """Random actions in states spread over the box. Plants give rates, whatever their dt."""

    def one(x: jax.Array, u: jax.Array, key: Any) -> Batch:
        if not hasattr(env, "rates"):
            return member(env, env.transition(x, u, key))
        velocity, reward = env.rates(x, u)
        step = Transition(x, u, reward, x, velocity, 0.0, env.gamma, env.is_over(x))
        return member(env, cast_reals(step, env.dtype))

    states, actions = spread(env.states, env.dtype), spread(env.actions, env.dtype, seed=1)
    return jax.vmap(one)(states, actions, fixed_keys(PROBES))


class Pace(NamedTuple):
    time: jax.Array
    """The seconds in which the state typically changes a good deal, or the discount does."""
    weights: jax.Array
    """How much each thing observed can matter: little, if it soon forgets its own value."""

    @classmethod
    def of(cls, view: View, batch: Batch) -> Self:
        seen, mean = (
            jax.vmap(view.transition)(batch.transitions),
            partial(mean_where, counts=batch.is_real),
        )
        x, velocity = seen.state - mean(seen.state)[None], seen.drift
        # A uniform draw from [−1, 1] has a variance of a third.
        pace = jnp.maximum(jnp.sqrt(3 * mean(velocity**2)), -jnp.log(view.env.gamma))

        # In a stiff plant, what decays k times faster than the rest move has 1/k of their effect.
        decay = -mean(x * velocity) / or_one(mean(x**2))
        slow = jnp.maximum(jnp.sqrt(mean_where(pace**2, decay < _DISCERNIBLE * pace)), pace.min())
        weights = jnp.where(decay > _SLACK * slow, _SLACK * slow / or_one(decay), 1)
        return cls(1 / or_one(jnp.sqrt(jnp.mean((weights * pace) ** 2))), weights)


def time_scale(env: Environment) -> jax.Array:
    return Pace.of(View.of(env), survey(env)).time


def can_terminate(env: Environment) -> bool:
    return hasattr(env, "has") and env.has("terminated")


def or_one(scale: Real) -> jax.Array:
    return jnp.where(scale == 0, 1, scale)


def fixed_keys(count: int) -> jax.Array:
    words = np.random.default_rng(0).integers(2**32, size=(count, 2), dtype=np.uint32)
    return jax.random.wrap_key_data(jnp.asarray(words), impl="threefry2x32")
