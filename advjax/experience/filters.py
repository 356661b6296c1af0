"""Estimating dV/dt from values sampled along a trajectory, where velocity is not given."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Real, Tree, either
from advjax.core.checks import refuse_where, require_non_negative, whole_number
from advjax.core.protocols import Environment, Experience, Exploration, Learner
from advjax.core.samples import Samples
from advjax.core.spaces import Box
from advjax.core.time import discount
from advjax.core.transition import Transition
from advjax.experience.random_states import RandomStates
from advjax.experience.trajectories import Trajectories


class Filter(Experience):
    """Holds each action for a window of steps, and fits a polynomial in time to V's samples.

    The learner gets one step of the window, with the fit's slope over that step as dV/dt. Were the
    action to change within the window, each would get the credit for the others' effects.

    Args:
        samples: the states in a window, one more than its steps.
        degree: that of the polynomial. A higher one lags less, and lets more noise through.
        noise: the standard deviation of the error in each reading of the state.
        source: where windows start: `RandomStates` or `Trajectories`.
    """

    samples: int = 4
    degree: int = 2
    noise: Real = 0.0
    source: Any = RandomStates()

    def validate(self) -> None:
        whole_number("samples", self.samples, least=2, most=1024)
        whole_number("degree", self.degree, least=1, most=min(self.samples - 1, 8))
        require_non_negative("noise", self.noise)
        if not isinstance(self.source, RandomStates | Trajectories):
            raise TypeError(f"source must be RandomStates() or Trajectories(); got {self.source!r}")

    @property
    def step(self) -> int:
        """Which of the window's steps is learned from."""
        raise NotImplementedError(f"{type(self).__name__} must define step")

    @property
    def taps(self) -> np.ndarray:
        """Times `samples` values, oldest first, these give the fit's change over `step`."""
        powers = np.polynomial.legendre.legvander(np.linspace(-1, 1, self.samples), self.degree)
        return (powers[self.step + 1] - powers[self.step]) @ np.linalg.pinv(powers)

    def transition(
        self, states: Any, action: Any, reward_rates: Any, dt: Real, gamma: Real
    ) -> Transition:
        """What a learner's `update` takes, from a window's states and the rewards between them."""
        states, reward_rates = jnp.asarray(states), jnp.asarray(reward_rates)
        if states.shape[:-1] != (self.samples,) or reward_rates.shape != (self.samples - 1,):
            raise ValueError(
                f"A window needs states of shape [{self.samples}, state] and {self.samples - 1} "
                f"reward rates; got {list(states.shape)} and {list(reward_rates.shape)}"
            )
        _require_time(dt)
        samples, i = Samples(states, jnp.asarray(self.taps, states.dtype) / dt), self.step
        return Transition(states[i], action, reward_rates[i], states[i + 1], samples, dt, gamma)

    def check(self, env: Environment) -> None:
        if not isinstance(env.states, Box):
            raise TypeError(
                f"A filter needs states in a Box, where V has a slope; got {env.states}"
            )
        _require_time(env.dt)
        self.source.check(env)

    def seconds_per_step(self, env: Environment) -> Real:
        return env.dt * (self.samples - 1)

    def init(self, env: Environment, exploration: Exploration, key: jax.Array) -> Tree:
        return self.source.init(env, exploration, key)

    def collect(
        self,
        memory: Tree,
        env: Environment,
        exploration: Exploration,
        learner: Learner,
        state: Tree,
        key: jax.Array,
    ) -> tuple[Tree, Transition]:
        rule = getattr(learner, "rule", learner)
        if not hasattr(rule, "value_function"):
            raise TypeError(
                f"{type(rule).__name__} cannot use a filter's estimate of dV/dt. Advantage "
                "updating, in any form but the deep one, and AdvantageLearning can."
            )
        key, noise_key = jax.random.split(key)
        held = _Held(env, self.samples - 1)
        memory, whole = self.source.collect(memory, held, exploration, learner, state, key)
        states, rewards = whole.velocity
        # Uniform errors cost a fraction of normal ones, and a filter sees only their variance.
        errors = jax.random.uniform(noise_key, states.shape, states.dtype, minval=-1)
        states += 3**0.5 * self.noise * errors
        step = self.transition(states, whole.action, rewards, env.dt, env.gamma)
        if whole.terminated is False:
            return memory, step
        # An ending is as likely as the window is long, so it counts as one step of that length.
        ending = whole._replace(state=states[0], velocity=step.velocity)
        return memory, either(whole.terminated, ending, step)

    def measure(self, memory: Tree) -> dict[str, jax.Array]:
        return self.source.measure(memory)


class CausalFilter(Filter):
    """Learns from a window's newest step, so it needs no later samples. See `Filter`."""

    @property
    def step(self) -> int:
        return self.samples - 2


class NonCausalFilter(Filter):
    """Learns from a window's middle step: later, but with less noise. See `Filter`."""

    @property
    def step(self) -> int:
        return (self.samples - 1) // 2


class _Held(Environment):
    """`env`, with `steps` of its steps as one. Their states and rewards replace the velocity."""

    env: Any
    steps: int

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "env"), name)

    @property
    def dt(self) -> Real:
        return self.env.dt * self.steps

    def validate(self) -> None:
        """`env` has been checked."""

    def reset(self, key: jax.Array) -> jax.Array:
        return self.env.reset(key)

    def step(self, state: jax.Array, action: jax.Array, key: jax.Array) -> Transition:
        env, can_end = self.env, self.env.step(state, action, key).terminated is not False

        def advance(carry: Tree, key: jax.Array) -> Tree:
            x, has_ended = carry
            step = env.transition(x, action, key)
            x = jnp.where(has_ended, x, step.next_state)
            return (x, has_ended | step.terminated), (x, jnp.where(has_ended, 0, step.reward_rate))

        keys = jax.random.split(key, self.steps)
        (end, has_ended), (states, rewards) = jax.lax.scan(advance, (state, False), keys)
        times = env.dt * jnp.arange(self.steps, dtype=env.dtype)
        rate = jnp.mean(discount(env.gamma, times) * rewards)
        seen = jnp.concatenate([state[None], states]), rewards
        return Transition(state, action, rate, end, seen, self.dt, env.gamma, can_end and has_ended)


def _require_time(dt: Real) -> None:
    reason = "A filter needs dt > 0: at dt = 0 all its samples are the same. Use a small dt."
    refuse_where(reason, lambda dt: dt == 0, dt)
