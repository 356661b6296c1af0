"""Exploration that keeps its effect as dt shrinks."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real, Tree
from advjax.core.checks import require_non_negative, require_positive
from advjax.core.choices import Choices
from advjax.core.protocols import Environment, Exploration, Learner
from advjax.core.spaces import Box
from advjax.experience.survey import can_terminate, time_scale

_LEAD = 0.6
_TIME_SCALES_TO_DRIFT = 3


class Drift(NamedTuple):
    noise: jax.Array
    seconds: jax.Array


class OrnsteinUhlenbeck(Exploration):
    """Disturbs the greedy action with noise that drifts in physical time.

    Noise drawn afresh at each step averages out as dt shrinks, and explores nothing. In a box, this
    noise is added to the action. Among discrete actions it is added to the learner's
    `standings`, so that close calls are explored and disasters are not. If it has none,
    the greedy action has a lead of 0.6.

    Args:
        sigma: the noise's standard deviation; in a box, as a fraction of its width.
        correlation_seconds: how long the noise lasts. The default is the plant's time scale, or
            three if it can terminate: only a lasting push shows the slow ways to an ending.
    """

    sigma: Real = 0.5
    correlation_seconds: Real | None = None

    def validate(self) -> None:
        require_non_negative("sigma", self.sigma)
        if self.correlation_seconds is not None:
            require_positive("correlation_seconds", self.correlation_seconds)

    def init(self, env: Environment, key: jax.Array) -> Drift:
        shape = env.actions.shape if isinstance(env.actions, Box) else (env.actions.size,)
        if (seconds := self.correlation_seconds) is None:
            seconds = time_scale(env) * (_TIME_SCALES_TO_DRIFT if can_terminate(env) else 1)
        return Drift(jax.random.normal(key, shape, env.dtype), jnp.asarray(seconds, env.dtype))

    def choose(
        self,
        habit: Drift,
        env: Environment,
        learner: Learner,
        state: Tree,
        x: jax.Array,
        key: jax.Array,
    ) -> tuple[Drift, jax.Array]:
        fading = env.dt / habit.seconds
        fresh = jax.random.normal(key, habit.noise.shape, env.dtype)
        noise = jnp.exp(-fading) * habit.noise + jnp.sqrt(-jnp.expm1(-2 * fading)) * fresh
        action = _disturbed(env, learner, state, x, self.sigma * noise)
        return habit._replace(noise=noise), action


def _disturbed(
    env: Environment, learner: Learner, state: Tree, x: jax.Array, noise: jax.Array
) -> jax.Array:
    space = env.actions
    if isinstance(space, Box):
        low, high = space.bounds(env.dtype)
        return space.clip(learner.act(state, x) + noise * (high - low))
    is_listed = isinstance(space, Choices)
    if hasattr(learner, "standings"):
        standings = learner.standings(state, x)
    else:
        u = learner.act(state, x)
        best = space.index(u) if is_listed else u
        standings = _LEAD * jax.nn.one_hot(best, space.size, dtype=env.dtype)
    index = jax.lax.argmax(standings + noise, 0, jnp.int32)
    return space.member(index, env.dtype) if is_listed else index
