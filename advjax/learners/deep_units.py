"""The units of time and reward in which a problem's numbers are all about 1."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real
from advjax.core.batch import Batch, mean_where
from advjax.core.time import discount_slope
from advjax.core.transition import Transition
from advjax.core.view import View
from advjax.experience.survey import Pace, or_one

_TIME_SCALES_TO_END = 4  # a guess at an episode's length, which only has to get the scale right
_SLOW_FADING = 0.1  # for each unit of time


class Units(NamedTuple):
    """V = (`usual` + `reward`·level)/`fading` + `reward`·`time`·network(`weights`·x).

    The level is the part of V that all states share. It is large where discounting is slow, and a
    network that had to carry it would learn little else. If nothing fades, it is the average
    reward, and values are only relative.
    """

    time: jax.Array
    weights: jax.Array
    reward: jax.Array
    usual: jax.Array
    """The reward per second of random actions in random states."""
    fading: jax.Array
    """The rate at which the future stops counting, through discounting and endings."""
    ceiling: jax.Array
    """What the best reward seen so far would be worth, if it lasted. No state is worth more."""

    @classmethod
    def of(cls, view: View, batch: Batch) -> Self:
        time, weights = Pace.of(view, batch)
        rewards, counts, ends = batch.transitions.reward_rate, batch.goes_on, batch.endings
        usual, fading = mean_where(rewards, counts), -jnp.log(view.env.gamma)
        centre, stake = usual, jnp.zeros_like(usual)
        if ends is not None:
            ending = ends.is_real.any() / (_TIME_SCALES_TO_END * time)
            usual, fading = usual + ending * mean_where(ends.reward, ends.is_real), fading + ending
            centre = usual - ending * usual / or_one(fading)
            stake = mean_where((ending * ends.reward + centre - usual) ** 2, ends.is_real)
        variance = mean_where((rewards - centre) ** 2, counts) + stake
        lowest = jnp.full_like(time, -jnp.inf)
        return cls(time, weights, or_one(jnp.sqrt(variance)), usual, fading, lowest).seeing(batch)

    def seeing(self, batch: Batch) -> Self:
        steps, ends = batch.transitions, batch.endings
        slope = discount_slope(steps.gamma, steps.dt)
        forever = jnp.where(slope < 0, -steps.reward_rate / or_one(slope), jnp.inf)
        best = jnp.where(batch.goes_on, forever, self.ceiling).max()
        if ends is not None:
            best = jnp.where(ends.is_real, jnp.maximum(ends.reward, best), best).max()
        return self._replace(ceiling=jnp.maximum(self.ceiling, best))

    @property
    def grip(self) -> jax.Array:
        """How firmly residuals fix V's absolute height: 1, or toward 0 as less and less fades."""
        return jnp.minimum(self.fading * self.time / _SLOW_FADING, 1)

    def decisive(self, gamma: Real) -> jax.Array:
        """A large advantage. Where an episode can end, the whole future may be at stake."""
        rate = 1 / (_TIME_SCALES_TO_END * self.time)
        can_end = self.fading + jnp.log(gamma) > rate / 2
        stake = jnp.where(can_end & (self.ceiling < jnp.inf), self.ceiling - self.value(0, 0), 0)
        return jnp.maximum(2 * self.reward, rate * stake)

    def transition(self, step: Transition, level: Real) -> Transition:
        """A viewed transition in these units, less the reward that the level accounts for."""
        slope = discount_slope(step.gamma, step.dt)
        part = jnp.where(self.fading > 0, -slope / or_one(self.fading), 1)
        return step._replace(
            state=self.weights * step.state,
            reward_rate=(step.reward_rate - part * self.usual) / self.reward - part * level,
            next_state=self.weights * step.next_state,
            velocity=self.weights * step.velocity * self.time,
            dt=step.dt / self.time,
            gamma=step.gamma**self.time,
            mirror=step.mirror and self.transition(step.mirror, level),
        )

    def value(self, output: Real, level: Real) -> jax.Array:
        """What a network's output is worth."""
        shared = (self.usual + self.reward * level) / or_one(self.fading)
        return jnp.where(self.fading > 0, shared, 0) + self.reward * self.time * output

    def output(self, value: jax.Array, level: Real) -> jax.Array:
        """The inverse of `value`."""
        return (value - self.value(0.0, level)) / (self.reward * self.time)
