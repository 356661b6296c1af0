"""The exact effect of holding an input on a linear system, as rates that survive dt = 0."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from advjax.core.arrays import Real
from advjax.core.matrices import symmetric
from advjax.core.time import discount

_TERMS = 18
_MOST_DOUBLINGS = 40


class HeldInput(NamedTuple):
    """One step from z = (x, u). Each part is divided by dt."""

    velocity: jax.Array
    """The mean of dz/dt is velocity·z."""
    cost: jax.Array
    """The discounted cost is zᵀ·cost·z."""
    covariance: jax.Array
    """What noise adds to the next z."""
    noise_cost: jax.Array
    """What noise is expected to add to the discounted cost."""


def hold(
    drift: jax.Array, cost: jax.Array, diffusion: jax.Array, gamma: Real, dt: Real
) -> HeldInput:
    """Integrate dz = drift·z·dt + noise, whose covariance grows at the rate `diffusion`.

    Taylor series give a short step, which is then doubled. Unlike Van Loan's block exponential,
    this never forms exp(−drift·dt), which overflows when a fast, stable mode is held for long.
    """
    decay = -jnp.log(gamma)
    speed = 2 * jnp.linalg.norm(drift) + decay
    doublings = jnp.ceil(jnp.log2(jnp.maximum(1, lax.stop_gradient(speed * dt))))
    short = dt / 2**doublings

    def add_term(pair: tuple[HeldInput, HeldInput], k: jax.Array) -> tuple[tuple, None]:
        total, term = pair
        total = jax.tree.map(lambda so_far, more: so_far + more / k, total, term)
        derivative = HeldInput(
            term.velocity @ drift,
            2 * symmetric(term.cost @ drift) - decay * term.cost,
            2 * symmetric(drift @ term.covariance),
            jnp.sum(term.cost * diffusion) - decay * term.noise_cost,
        )
        return (total, jax.tree.map(lambda rate: rate * short / k, derivative)), None

    def double(step: HeldInput, done: jax.Array) -> tuple[HeldInput, None]:
        wanted = done < doublings
        h = jnp.where(wanted, short * 2**done, 0)  # or an unused overflow reaches the gradient
        g, flow = discount(gamma, h), jnp.eye(len(drift), dtype=drift.dtype) + h * step.velocity
        second = HeldInput(
            step.velocity @ flow,
            g * symmetric(flow.T @ step.cost @ flow),
            symmetric(flow @ step.covariance @ flow.T),
            g * (step.noise_cost + h * jnp.sum(step.cost * step.covariance)),
        )
        return jax.tree.map(lambda one, two: (one + two) / 2, step, second), None

    first = HeldInput(drift, cost, diffusion, jnp.zeros((), drift.dtype))
    start = jax.tree.map(jnp.zeros_like, first), first
    (step, _), _ = lax.scan(add_term, start, jnp.arange(1, _TERMS + 1, dtype=drift.dtype))
    return lax.scan(double, step, jnp.arange(_MOST_DOUBLINGS, dtype=drift.dtype))[0]
