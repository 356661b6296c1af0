"""Mean velocity and reward rate over a step of any length, 0 included."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real

Rates = Callable[[jax.Array], tuple[jax.Array, jax.Array]]
"""dx/dt and the reward per second, in a state."""

MOST_SUBSTEPS = 2**14
_SMALL_MOVE = 0.02  # of the box: over less than this, the reward is not worth refining


class _Progress(NamedTuple):
    """All in fractions of the step, so that nothing is ever divided by dt."""

    left: jax.Array
    stride: jax.Array
    mean: jax.Array
    slope: jax.Array


def mean_rates(
    rates: Rates, x: jax.Array, dt: Real, gamma: Real, widths: jax.Array, tolerance: Real
) -> tuple[jax.Array, jax.Array]:
    """(x′ − x)/dt and R/dt, as weighted means of the rates along the way.

    This is Kutta's 3/8 rule, of fourth order. A third-order companion sizes the substeps, so that
    each errs by less than `tolerance` times the `widths` of the box of states.
    """
    decay = dt * jnp.log(gamma)

    def slope(left: Real, mean: jax.Array) -> jax.Array:
        velocity, reward = rates(x + dt * mean[:-1])
        return jnp.append(velocity, reward * jnp.exp(decay * (1 - left)))

    def substep(now: _Progress) -> _Progress:
        left, h, y, k1 = now.left, jnp.minimum(now.stride, now.left), now.mean, now.slope
        k2 = slope(left - h / 3, y + h / 3 * k1)
        k3 = slope(left - 2 * h / 3, y + h * (k2 - k1 / 3))
        k4 = slope(left - h, y + h * (k1 - k2 + k3))
        change = h / 8 * (k1 + 3 * (k2 + k3) + k4)
        k5 = slope(left - h, y + change)
        error = h / 24 * jnp.abs(k1 - 3 * (k2 - k3 - k4) - 4 * k5)

        # A reward has no scale but its own, and near 0 that would chase rounding errors.
        move = jnp.max(dt * jnp.abs(change[:-1]) / widths) - h * decay
        size = jnp.abs(k1[-1]) + jnp.abs(k3[-1]) + jnp.abs(k5[-1])
        of_reward = jnp.where(size > 0, error[-1] / jnp.where(size > 0, 10 * size, 1), 0)
        of_reward = jnp.minimum(of_reward / tolerance, (move / _SMALL_MOVE) ** 4)
        excess = jnp.maximum(jnp.max(dt * error[:-1] / widths) / tolerance, of_reward)

        is_lost = ~jnp.isfinite(k1).all()  # Nothing would mend it, so pass the NaN on at once.
        accepted = (excess <= 1) | (h <= 1 / MOST_SUBSTEPS) | is_lost
        growth = jnp.fmin(jnp.fmax(0.85 * jax.lax.rsqrt(jnp.sqrt(excess)), 0.2), 4)
        return _Progress(
            jnp.where(is_lost, 0, jnp.where(accepted, left - h, left)),
            jax.lax.stop_gradient(jnp.maximum(h * growth, 1 / MOST_SUBSTEPS)),
            jnp.where(accepted, y + change, y),
            jnp.where(accepted, k5, k1),
        )

    one, zeros = jnp.ones((), x.dtype), jnp.zeros(x.size + 1, x.dtype)
    start = _Progress(one, one, zeros, slope(one, zeros))
    mean = jax.lax.while_loop(lambda now: now.left > 0, substep, start).mean
    return mean[:-1], mean[-1]
