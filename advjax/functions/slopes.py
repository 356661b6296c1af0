"""Difference quotients for functions that are not quadratic, and may not be smooth."""

from typing import Any

import jax
import jax.numpy as jnp

from advjax.core.arrays import Tree
from advjax.core.checks import refuse_where
from advjax.core.protocols import Function
from advjax.core.transition import Transition


def require_slope(value: Any, problem: Any) -> None:
    """Raise if `value` cannot be V at the dt of `problem`: an environment, or a transition."""
    if value is not None and value.is_piecewise_constant:
        refuse_where(
            f"{value!r} needs dt > 0 to represent V: it is piecewise constant, so it has no slope. "
            "A smooth V, such as RadialBasis(), works at dt = 0.",
            lambda dt: dt == 0,
            problem.dt,
        )


def difference_quotient(value: Function, weights: Tree, transition: Transition) -> jax.Array:
    """(V(x′) − V(x))/dt, by a subtraction unless the step is so short that it would lose digits."""
    require_slope(value, transition)
    change = value(weights, transition.next_state) - value(weights, transition.state)
    if value.is_piecewise_constant or transition.velocity is None:
        return change / transition.dt
    low, high = value.states.bounds(change.dtype)
    length = jnp.max(jnp.abs(transition.velocity) / (high - low)) * transition.dt
    # At this length, the subtraction's rounding is about the midpoint's error.
    is_long = length > jnp.finfo(change.dtype).eps ** (1 / 3) / 4
    slope = Function.difference_quotient(value, weights, transition)
    return jnp.where(is_long, change / jnp.where(is_long, transition.dt, 1), slope)
