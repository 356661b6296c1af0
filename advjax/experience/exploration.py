"""Ways to depart from the greedy action."""

from typing import Any

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real, Tree
from advjax.core.checks import require_fraction, require_positive
from advjax.core.choices import Choices
from advjax.core.lookup import pick
from advjax.core.protocols import Environment, Exploration, Learner
from advjax.core.rates import require_schedule


class EpsilonGreedy(Exploration):
    """A uniformly random action with probability `epsilon`, or else the greedy one.

    Where the learner lists its preferences, ties among the best are broken at random.

    Args:
        epsilon: a number, or an optax schedule of the step count.
    """

    epsilon: Real = 0.5

    def validate(self) -> None:
        require_schedule("epsilon", self.epsilon, require_fraction)

    def init(self, env: Environment, key: jax.Array) -> Tree:
        return _clock(self.epsilon)

    def choose(
        self,
        habit: Tree,
        env: Environment,
        learner: Learner,
        state: Tree,
        x: jax.Array,
        key: jax.Array,
    ) -> tuple[Tree, jax.Array]:
        coin_key, action_key = jax.random.split(key)
        habit, explores = self._toss(habit, env, coin_key)
        scores = learner.preferences(state, x)
        if scores is None:
            random = env.actions.sample_in(x, action_key, env.dtype)
            return habit, jnp.where(explores, random, learner.act(state, x))
        least = jnp.where(explores, jnp.finfo(scores.dtype).min, scores.max())
        return habit, _pick_action(env, scores >= least, action_key)

    def _toss(self, habit: Tree, env: Environment, key: jax.Array) -> tuple[Tree, jax.Array]:
        """The next `habit`, and whether to explore."""
        habit, epsilon = _tick(habit, self.epsilon)
        return habit, jax.random.uniform(key, dtype=env.dtype) < epsilon


class Boltzmann(Exploration):
    """Each action with a chance in proportion to exp(advantage / `temperature`).

    Q-learning's advantages are its gaps in Q divided by dt, so one temperature, in reward per
    second, suits both it and advantage updating at any dt.

    Args:
        temperature: a number, or an optax schedule of the step count, which may fall to 0.
    """

    temperature: Real = 1.0

    def validate(self) -> None:
        require_schedule("temperature", self.temperature, require_positive)

    def init(self, env: Environment, key: jax.Array) -> Tree:
        return _clock(self.temperature)

    def choose(
        self,
        habit: Tree,
        env: Environment,
        learner: Learner,
        state: Tree,
        x: jax.Array,
        key: jax.Array,
    ) -> tuple[Tree, jax.Array]:
        habit, temperature = _tick(habit, self.temperature)
        scores = learner.preferences(state, x, env.dt)
        if scores is None:
            raise TypeError(
                "Boltzmann needs discrete actions and a learner that defines preferences(); "
                f"got {env.actions!r} and {learner!r}. EpsilonGreedy works with any learner."
            )
        coldness = 1 / jnp.maximum(temperature, jnp.finfo(scores.dtype).tiny ** 0.5)
        return habit, _pick_action(env, jnp.exp((scores - scores.max()) * coldness), key)


def _pick_action(env: Environment, weights: jax.Array, key: jax.Array) -> jax.Array:
    index = pick(weights, key)
    return env.actions.member(index, env.dtype) if isinstance(env.actions, Choices) else index


def _clock(setting: Any) -> Tree:
    """A step count, if `setting` is a schedule."""
    return jnp.zeros((), int) if callable(setting) else ()


def _tick(clock: Tree, setting: Any) -> tuple[Tree, Real]:
    return (clock + 1, setting(clock)) if callable(setting) else (clock, setting)
