"""Balancing a pole on a cart."""

import dataclasses
import math
from typing import Any

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real
from advjax.core.checks import require_positive
from advjax.core.choices import Choices
from advjax.core.spaces import Box
from advjax.envs.plant import Plant

_TRACK, _TILT = 2.4, math.radians(12)


class CartPole(Plant):
    """Gymnasium's CartPole-v1 in continuous time. It earns 1 a second until it fails.

    The state is the cart's position and velocity, then the pole's angle and its rate. The action
    is a force in newtons; for a continuous one, pass `actions=Box(-10, 10)`.
    """

    labels = "position (m)", "velocity (m/s)", "tilt (rad)", "rate of tilt (rad/s)", "force (N)"

    states: Any = Box([-_TRACK, -3, -_TILT, -2], [_TRACK, 3, _TILT, 2])
    actions: Any = Choices([-10, 10])
    _: dataclasses.KW_ONLY
    gamma: Real = 0.9  # The cart takes many seconds to drift off the track.
    start: Any = Box(-0.05, [0.05] * 4)
    trial_seconds: Real | None = 10.0
    gravity: Real = 9.8
    cart_mass: Real = 1.0
    pole_mass: Real = 0.1
    half_length: Real = 0.5

    def validate(self) -> None:
        super().validate()
        for name in ("cart_mass", "pole_mass", "half_length"):
            require_positive(name, getattr(self, name))

    def dynamics(self, x: jax.Array, u: jax.Array) -> Any:  # type: ignore[misc]
        sin, cos, mass = jnp.sin(x[2]), jnp.cos(x[2]), self.cart_mass + self.pole_mass
        lever = self.pole_mass * self.half_length / mass
        push = u / mass + lever * x[3] ** 2 * sin
        tipping = (self.gravity * sin - cos * push) / (4 / 3 * self.half_length - lever * cos**2)
        return x[1], push - lever * tipping * cos, x[3], tipping

    def reward(self, x: jax.Array, u: jax.Array) -> float:  # type: ignore[misc]
        return 1.0

    def terminated(self, x: jax.Array) -> jax.Array:  # type: ignore[misc]
        return (jnp.abs(x[0]) > _TRACK) | (jnp.abs(x[2]) > _TILT)
