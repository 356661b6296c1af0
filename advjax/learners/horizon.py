"""Value iteration under a fixed policy, over as long a horizon as is safe."""

import jax
import jax.numpy as jnp

from advjax.core.matrices import product

_DOUBLINGS = 10
_MOST_CHANGE = 4
"""V may change by this many times its own size before the policy is looked at again."""
_SLOWEST = 1e-3
"""The least rate, per second, that is assumed of a problem in which nothing moves yet."""


def look_ahead(
    v: jax.Array, rate: jax.Array, jacobian: jax.Array, units: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Follow dv/dτ = rate + jacobian·(v − its start), and say whether that was cut short.

    Solving for the fixed point would be wrong under a policy that does not stabilise the system:
    it gives a finite V of the wrong sign. Doubling the horizon reaches the same point under a
    stable policy, and under an unstable one lets V grow until the greedy policy reacts.

    Args:
        units: how much each weight counts in the size of V.
    """

    def size(weights: jax.Array) -> jax.Array:
        return jnp.sum((units * weights) ** 2)

    # An implicit step is stable for every fast mode. This one is too short to hide a growing one.
    speed = 2 * _spectral_bound(jacobian) + _SLOWEST
    system = jnp.eye(len(v), dtype=v.dtype) - jacobian / speed
    flow = 1 / system if len(v) == 1 else jnp.linalg.inv(system)

    def double(_: int, carry: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        flow, change, is_safe = carry
        longer = change + product(flow, change)
        is_safe &= size(longer) <= _MOST_CHANGE**2 * size(v)
        return flow @ flow, jnp.where(is_safe, longer, change), is_safe

    carry: tuple[jax.Array, ...] = flow, product(flow, rate) / speed, jnp.array(True)
    if len(v) == 1:  # written out, this is plain arithmetic, which the engine fuses
        for index in range(_DOUBLINGS):
            carry = double(index, carry)
    else:
        carry = jax.lax.fori_loop(0, _DOUBLINGS, double, carry)
    return v + carry[1], ~carry[2]


def _spectral_bound(matrix: jax.Array) -> jax.Array:
    """‖matrix⁸‖^⅛, which no eigenvalue exceeds. Unlike the norm, it hardly depends on units."""
    bound = jnp.ones((), matrix.dtype)
    for squarings in range(4):
        norm = jnp.sqrt(jnp.sum(matrix**2)) + jnp.finfo(matrix.dtype).tiny
        matrix = (matrix / norm) @ (matrix / norm)
        for _ in range(squarings):
            norm = jnp.sqrt(norm)
        bound *= norm
    return bound
