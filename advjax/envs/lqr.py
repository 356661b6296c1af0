"""Baird's linear quadratic regulator."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real
from advjax.core.checks import refuse_where, require_non_negative
from advjax.core.protocols import Environment
from advjax.core.spaces import Box
from advjax.core.time import discount
from advjax.core.transition import Transition

NOISE_UNIT = 1e-4


class StepCost(NamedTuple):
    """R/dt = −(xx·x² + xu·x·u + uu·u²)."""

    xx: jax.Array
    xu: jax.Array
    uu: jax.Array


class LQR(Environment):
    """dx/dt = u, with reward −x² − u² a second (equations 29 to 32).

    States and actions are vectors of one number, drawn from [−1, 1]. Next states are not clipped.

    Args:
        dt: seconds for which an action is held; 0 is continuous time.
        gamma: the discount over one second.
        noise: the paper's level n. Each step's reward gains a uniform draw from ±n·1e-4.

    >>> t = LQR(dt=0.5, gamma=1).step(jnp.ones(1), jnp.zeros(1), jax.random.key(0))
    >>> float(t.reward)
    -0.5
    """

    dt: Real = 0.1
    gamma: Real = 0.9
    noise: Real = 0.0

    states = Box(-1, 1)
    actions = Box(-1, 1)

    def validate(self) -> None:
        super().validate()
        require_non_negative("noise", self.noise)
        refuse_where(
            "noise must be 0 at dt = 0: it is added once a step, so it has no continuous limit",
            lambda noise, dt: (noise > 0) & (dt == 0),
            self.noise,
            self.dt,
        )

    def step(self, state: jax.Array, action: jax.Array, key: jax.Array) -> Transition:
        (x,), (u,), cost = state, action, self.step_cost()
        noise = self.noise_rate() * (2 * jax.random.uniform(key, dtype=state.dtype) - 1)
        reward_rate = noise - (cost.xx * (x * x) + cost.xu * (x * u) + cost.uu * (u * u))
        next_state = state + self.dt * action
        return Transition(state, action, reward_rate, next_state, action, self.dt, self.gamma)

    def step_cost(self) -> StepCost:
        m0, m1, m2 = discounted_moments(self.gamma, self.dt)
        return StepCost(m0, 2 * self.dt * m1, m0 + self.dt**2 * m2)

    def noise_rate(self) -> jax.Array:
        """The most that noise adds to R/dt."""
        return self.noise * NOISE_UNIT / jnp.where(self.dt > 0, self.dt, 1)


def discounted_moments(gamma: Real, dt: Real) -> tuple[jax.Array, jax.Array, jax.Array]:
    """mₙ = ∫₀¹ sⁿ·γ^(s·dt) ds, for n = 0, 1 and 2.

    Integration by parts links each to the next. That recurrence is stable upward for long steps
    and downward, from a series for m₂, for short ones.
    """
    y, g = -dt * jnp.log(gamma), discount(gamma, dt)
    short = y < 3
    # Each branch gets an argument that is safe for it, or its NaN reaches the gradient.
    small, large = jnp.where(short, y, 0), jnp.where(short, 3, y)

    series = jnp.zeros_like(small)
    for k in reversed(range(27)):
        series = series * small + 1 / math.factorial(k + 3)
    down2 = 2 * g * series
    down1 = (small * down2 + g) / 2
    down0 = small * down1 + g

    up0 = (1 - g) / large
    up1 = (up0 - g) / large
    up2 = (2 * up1 - g) / large
    return jnp.where(short, down0, up0), jnp.where(short, down1, up1), jnp.where(short, down2, up2)
