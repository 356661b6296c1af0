"""Discounting that stays accurate from long steps down to dt = 0."""

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real, Tree
from advjax.core.protocols import Function
from advjax.core.samples import Samples
from advjax.core.transition import Transition


def discount(gamma: Real, dt: Real) -> jax.Array:
    """g = γ^dt, the discount over one step."""
    return jnp.exp(dt * jnp.log(gamma))


def discount_slope(gamma: Real, dt: Real) -> jax.Array:
    """(g − 1)/dt, which is ln γ at dt = 0."""
    y = dt * jnp.log(gamma)
    tiny = jnp.abs(y) < 1e-3
    safe = jnp.where(tiny, 1, y)  # or the unused branch's 0/0 reaches the gradient
    series = 1 + y / 2 * (1 + y / 3 * (1 + y / 4 * (1 + y / 5)))
    return jnp.log(gamma) * jnp.where(tiny, series, jnp.expm1(safe) / safe)


def observed_advantage(value: Function, weights: Tree, transition: Transition) -> jax.Array:
    """(R + g·V(x′) − V(x))/dt, the advantage that one transition shows (equation 18).

    It is computed as R/dt + g·D + V(x)·(g − 1)/dt, where D is V's difference quotient. Nothing
    cancels, and at dt = 0 this is equation 24's r + dV/dt + V·ln γ.
    """
    gamma, dt, here = transition.gamma, transition.dt, value(weights, transition.state)
    if isinstance(transition.velocity, Samples) and not value.is_piecewise_constant:
        slope = transition.velocity.slope(lambda x: value(weights, x))
    else:
        slope = value.difference_quotient(weights, transition)
    change = discount(gamma, dt) * slope + discount_slope(gamma, dt) * here
    ended = -here / jnp.where(dt > 0, dt, 1)  # or at dt = 0, the gradient is NaN
    return transition.reward_rate + unless_terminated(transition, change, ended)


def unless_terminated(transition: Transition, going_on: Real, ended: Real) -> Real:
    """Choose by whether the episode ended. This costs nothing in a problem that never ends."""
    if transition.terminated is False:
        return going_on
    return jnp.where(transition.terminated, ended, going_on)


def steps_in(seconds: Real, dt: Real) -> Real:
    """The whole number of steps that last `seconds`, at least 1. Time is counted, never summed."""
    return jnp.maximum(1, jnp.round(seconds / dt))
