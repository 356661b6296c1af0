"""One step of experience, in rates rather than differences."""

from typing import Any, NamedTuple

import jax

from advjax.core.arrays import Real


class Transition(NamedTuple):
    """Holding `action` for `dt` seconds took the system from `state` to `next_state`.

    Rates stay accurate as dt shrinks, and keep their meaning at dt = 0. So `velocity` must come
    from the dynamics, never from subtracting the two states.
    """

    state: jax.Array
    action: jax.Array
    reward_rate: jax.Array
    """The step's discounted reward (equation 5), divided by dt."""
    next_state: jax.Array
    velocity: Any
    """The mean of dx/dt over the step, a filter's `Samples`, or None where states are discrete."""
    dt: Real
    gamma: Real
    """The discount over one second."""
    terminated: Any = False
    """Whether the episode ended, so that `next_state` is worth nothing. Not for time limits."""
    mirror: Any = None
    """Where there is diffusion, the transition that the opposite noise would have given."""
    twin: Any = None
    """For a learner that asks for it, an independent outcome of the same state and action."""

    @property
    def reward(self) -> jax.Array:
        return self.reward_rate * self.dt

    @property
    def midpoint(self) -> jax.Array:
        """Where a slope along `velocity` is closest to the difference quotient."""
        if self.velocity is None:
            raise TypeError(
                "This learner needs the transition's velocity, the mean of dx/dt; got None. "
                "Give it in the environment's step, or estimate dV/dt with CausalFilter()."
            )
        return self.state + self.velocity * (self.dt / 2)

    @property
    def drift(self) -> Any:
        """`velocity`, without the diffusion's part."""
        return self.velocity if self.mirror is None else (self.velocity + self.mirror.velocity) / 2
