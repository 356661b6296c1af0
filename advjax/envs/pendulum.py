"""Pendulum swing-up."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Real
from advjax.core.checks import require_positive
from advjax.core.spaces import Box
from advjax.envs.plant import TRIALS, Plant


class Pendulum(Plant):
    """Gymnasium's Pendulum-v1 in continuous time, without its limit on speed.

    The state is the angle from upright and its rate. The torque is too weak to lift the rod at
    once. For three torques, pass `actions=Choices([-2, 0, 2])`. Trials last 10 s, so Gymnasium's
    return is 200 times `reward_per_second`.
    """

    labels = "angle (rad)", "angular velocity (rad/s)", "torque (N·m)"

    states: Any = Box([-np.pi, -8], [np.pi, 8])
    actions: Any = Box(-2, 2)
    _: dataclasses.KW_ONLY
    start: Any = Box([-np.pi, -1], [np.pi, 1])
    trial_seconds: Real | None = 10.0
    gravity: Real = 10.0
    mass: Real = 1.0
    length: Real = 1.0

    def validate(self) -> None:
        super().validate()
        for name in ("mass", "length"):
            require_positive(name, getattr(self, name))

    def dynamics(self, x: jax.Array, u: jax.Array) -> Any:  # type: ignore[misc]
        falling = 1.5 * self.gravity / self.length * jnp.sin(x[0])
        return x[1], falling + 3 * u / (self.mass * self.length**2)

    def reward(self, x: jax.Array, u: jax.Array) -> jax.Array:  # type: ignore[misc]
        angle = x[0] - 2 * np.pi * jnp.round(x[0] / (2 * np.pi))
        return -(angle**2 + 0.1 * x[1] ** 2 + 0.001 * u**2)

    def observe(self, x: jax.Array) -> Any:  # type: ignore[misc]
        return jnp.cos(x[0]), jnp.sin(x[0]), x[1]

    def trial_starts(self) -> jax.Array:
        """Evenly spaced angles, at rest, unless another `start` was given."""
        if not (isinstance(self.start, Box) and self.start == Pendulum.start):
            return super().trial_starts()
        angles = np.linspace(-np.pi, np.pi, TRIALS, endpoint=False)
        return jnp.asarray(np.column_stack([angles, 0 * angles]), self.dtype)
