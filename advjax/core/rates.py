"""Rates that change as learning goes on: optax schedules, and gains by visit count."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp

from advjax.core.arrays import Real
from advjax.core.checks import require, require_non_negative, require_positive
from advjax.core.component import Component
from advjax.core.transition import Transition

_LONGEST_HORIZON = 100.0  # seconds; without a limit, a gain would never fall at γ = 1


class RobbinsMonro(Component):
    """The gain initial / (1 + n/delay)^power, where n counts earlier updates of the same entry.

    Its sum is infinite and that of its squares is finite, as Theorem 1 requires.

    Args:
        initial: the first gain.
        delay: the visits after which a gain of power 1 has halved; 1 gives the sample mean. The
            default is the discount's horizon in steps, 1/(1 − γ^dt), with γ at most 0.99.
        power: above 0.5 and at most 1.
    """

    initial: Real = 1.0
    delay: Real = None
    power: Real = 1.0

    def validate(self) -> None:
        require_positive("initial", self.initial)
        if self.delay is not None:
            require_positive("delay", self.delay)
        require("power", self.power, lambda p: (p > 0.5) & (p <= 1), "above 0.5 and at most 1")

    def after(self, visits: Real, transition: Transition) -> Real:
        if self.delay is None:
            gamma = jnp.minimum(transition.gamma, 1 - 1 / _LONGEST_HORIZON)
            pace = -jnp.expm1(transition.dt * jnp.log(gamma))
        else:
            pace = 1 / self.delay
        return self.initial / (1 + visits * pace) ** self.power


class SampleGain(RobbinsMonro):
    """A gain that falls by visit as it would at dt = 1, however short the steps are."""

    def after(self, visits: Real, transition: Transition) -> Real:
        return super().after(visits, transition._replace(dt=jnp.maximum(1, transition.dt)))


class Scaled(Component):
    """A changing rate, times a number."""

    rate: Any
    factor: Real


def scaled(rate: Any, factor: Real) -> Any:
    return Scaled(rate, factor) if varies(rate) else rate * factor


def varies(rate: Any) -> bool:
    return callable(rate) or isinstance(rate, RobbinsMonro | Scaled)


def counts_visits(rate: Any) -> bool:
    return isinstance(rate.rate if isinstance(rate, Scaled) else rate, RobbinsMonro)


def require_rate(
    name: str, rate: Any, check: Callable[[str, Real], None] = require_non_negative
) -> None:
    """Check a learner's rate: a number, a schedule, a gain, or None for the default."""
    if callable(rate):
        require_schedule(name, rate, require_non_negative)
    elif rate is not None and not varies(rate):
        check(name, rate)


def require_schedule(name: str, schedule: Any, check: Callable[[str, Real], None]) -> None:
    """Check a number, or the first value of a function of the step count."""
    if isinstance(schedule, type):
        raise TypeError(f"{name} must be an instance: write {schedule.__name__}()")
    if callable(schedule):
        name, schedule = f"{name} at step 0", schedule(0)
    check(name, schedule)
