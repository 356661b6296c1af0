"""Rocking an underpowered car out of a valley."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real
from advjax.core.spaces import Box
from advjax.envs.plant import Plant

_WALL, _GOAL = -1.2, 0.45


class MountainCar(Plant):
    """Gymnasium's MountainCarContinuous-v0 in continuous time, with its step taken as 0.05 s.

    The state is position and velocity. Reaching the flag earns 100, and the throttle costs 2u² a
    second. The wall on the left is a stiff, damped bumper, and speed has no limit. Trials last
    20 s, so Gymnasium's return is 20 times `reward_per_second`.
    """

    labels = "position (m)", "velocity (m/s)", "throttle"

    states: Any = Box([-1.3, -1.4], [_GOAL, 1.4])
    actions: Any = Box(-1, 1)
    _: dataclasses.KW_ONLY
    gamma: Real = 0.8
    terminal_reward: Any = 100.0
    start: Any = Box([-0.6, -1e-6], [-0.4, 1e-6])
    trial_seconds: Real | None = 20.0
    power: Real = 0.6
    gravity: Real = 1.0

    def dynamics(self, x: jax.Array, u: jax.Array) -> Any:  # type: ignore[misc]
        bumper = 50 * jnp.maximum(_WALL - x[0], 0) * jnp.maximum(1 - 4 * x[1], 0)
        return x[1], self.power * u - self.gravity * jnp.cos(3 * x[0]) + bumper

    def reward(self, x: jax.Array, u: jax.Array) -> jax.Array:  # type: ignore[misc]
        return -2 * u**2

    def terminated(self, x: jax.Array) -> jax.Array:  # type: ignore[misc]
        return x[0] >= _GOAL
