"""Trying a policy on a plant."""

from collections.abc import Callable
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real, either
from advjax.core.time import discount, steps_in
from advjax.core.view import FARTHEST, View
from advjax.envs.plant import Plant
from advjax.experience.survey import time_scale

Policy = Callable[[jax.Array, jax.Array], jax.Array]
"""The action for a state and the number of the step."""

_STEPS, _LEAST_STEPS_PER_TIME_SCALE = 1000, 10
_DISCOUNT_HORIZONS, _MOST_TIME_SCALES = 5, 200


class Trial(NamedTuple):
    x: jax.Array
    steps: jax.Array
    reward: jax.Array
    discounted: jax.Array
    has_ended: jax.Array


class Course(NamedTuple):
    """How a plant's trials are run: `steps` steps, in which each action is held for `hold`.

    That is the plant's own dt, unless a longer one is still short beside the plant's time scale.
    So a trial costs the same at any small dt, 0 included.
    """

    plant: Plant
    hold: Real
    steps: Real

    @classmethod
    def of(cls, plant: Plant, seconds: Real = None) -> Self:
        scale = time_scale(plant)
        seconds = plant.trial_seconds if seconds is None else seconds
        if seconds is None:
            horizon = _DISCOUNT_HORIZONS / jnp.abs(jnp.log(plant.gamma))
            seconds = jnp.minimum(horizon, _MOST_TIME_SCALES * scale)
        fine = jnp.maximum(_STEPS, jnp.ceil(_LEAST_STEPS_PER_TIME_SCALE * seconds / scale))
        hold = jnp.maximum(plant.dt, seconds / fine)
        return cls(plant, hold, steps_in(seconds, hold).astype(jnp.int32))

    def start(self, x: jax.Array) -> Trial:
        zero = jnp.zeros((), self.plant.dtype)
        return Trial(x, jnp.int32(0), zero, zero, jnp.asarray(self.plant.is_over(x)))

    def advance(self, trial: Trial, u: jax.Array, key: jax.Array, view: View) -> Trial:
        """A state that has run far away is held there, to give a bad score and not an overflow."""
        is_near = view.is_within(trial.x, FARTHEST)
        plant = self.plant.replace(dt=jnp.where(is_near, self.hold, 0), gamma=1)
        step = plant.step(trial.x, u, key)
        reward = step.reward_rate * self.hold
        elapsed = (trial.steps.astype(reward.dtype) + 0.5) * self.hold
        stepped = Trial(
            jnp.where(is_near, step.next_state, trial.x),
            trial.steps + 1,
            trial.reward + reward,
            trial.discounted + discount(self.plant.gamma, elapsed) * reward,
            is_near & step.terminated,
        )
        return either(trial.has_ended, trial, stepped)

    def follow(self, policy: Policy, x: jax.Array, key: jax.Array) -> Trial:
        view = View.of(self.plant)

        def once(index: jax.Array, trial: Trial) -> Trial:
            return self.advance(trial, policy(trial.x, index), jax.random.fold_in(key, index), view)

        return jax.lax.fori_loop(jnp.int32(0), self.steps, once, self.start(x))
