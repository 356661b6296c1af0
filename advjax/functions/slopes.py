"""Difference quotients for functions that are not quadratic, and may not be smooth."""

from operator import itemgetter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Real, Tree
from advjax.core.checks import refuse_where
from advjax.core.protocols import Environment, Function
from advjax.core.samples import Samples
from advjax.core.spaces import Discrete
from advjax.core.transition import Transition


def require_slope(value: Any, problem: Any) -> None:
    """Raise if `value` cannot be V at the dt of `problem`: an environment, or a transition."""
    if value is not None and value.is_piecewise_constant:
        refuse_where(
            f"{value!r} needs dt > 0 to represent V: it is piecewise constant, so it has no slope. "
            "Use a small dt, or a smooth V, such as RadialBasis(), which works at dt = 0.",
            lambda dt: dt == 0,
            problem.dt,
        )


def require_smooth(value: Function, env: Environment, name: str, weight: Real) -> None:
    """Raise if `value` has steps, and the setting `name` gives the residual gradient any weight."""
    if value.is_piecewise_constant and not isinstance(env.states, Discrete):
        refuse_where(
            f"The residual gradient needs a smooth V; got {value!r}. Each step of a piecewise-"
            "constant V makes a spike in the residual, so descent would flatten V. Pass "
            f"value_function=RadialBasis(), or {name}=0.",
            lambda weight: weight > 0,
            weight,
        )


def difference_quotient(
    value: Function, weights: Tree, transition: Transition, like: Any
) -> jax.Array:
    """(V(x′) − V(x))/dt, by a subtraction unless the step is so short that it would lose digits.

    Args:
        like: the function whose cells V has, if it has any.
    """
    require_slope(value, transition)
    if value.is_piecewise_constant and getattr(like, "motion", None) and like.cells is not None:
        return _across_a_cell(value, weights, transition, like.cells, ~like.motion.is_random)
    change = value(weights, transition.next_state) - value(weights, transition.state)
    if value.is_piecewise_constant or transition.velocity is None:
        return change / transition.dt
    low, high = value.states.bounds(change.dtype)
    length = jnp.max(jnp.abs(transition.velocity) / (high - low)) * transition.dt
    # At this length, the subtraction's rounding is about the midpoint's error.
    is_long = length > jnp.finfo(change.dtype).eps ** (1 / 3) / 4
    slope = Function.difference_quotient(value, weights, transition)
    return jnp.where(is_long, change / jnp.where(is_long, transition.dt, 1), slope)


def _across_a_cell(
    value: Function, weights: Tree, transition: Transition, cells: Any, may_extend: Any
) -> jax.Array:
    """The quotient of a piecewise-constant V, over a step that is extended until it spans a cell.

    A shorter step gives 0, or now and then a spike of height 1/dt at an edge. Their mean over the
    cell is the slope from this cell to the next, which the extended step gives every time. Noise
    does not grow in proportion to time, so a step that has any may not be extended.
    """
    x, end, dt = transition.state, transition.next_state, transition.dt
    low, high = value.states.bounds(x.dtype)
    velocity = velocity_of(transition)
    pace = jnp.max(jnp.abs(velocity) * (np.asarray(cells, x.dtype) / (high - low)))
    is_short = may_extend & (pace > 0) & (pace * dt < 1)
    seconds = jnp.where(is_short, 1 / jnp.where(is_short, pace, 1), dt)
    return (value(weights, end + (seconds - dt) * velocity) - value(weights, x)) / seconds


def velocity_of(transition: Transition) -> jax.Array:
    """As it was given, or estimated by a filter, or else by subtraction."""
    if isinstance(velocity := transition.velocity, Samples):
        return jnp.stack([velocity.slope(itemgetter(i)) for i in range(transition.state.size)])
    return (
        (transition.next_state - transition.state) / transition.dt if velocity is None else velocity
    )
