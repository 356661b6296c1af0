"""Experience as a controller gathers it: each step starts where the last one ended."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real, Tree, cast_reals
from advjax.core.checks import refuse_where, require_positive
from advjax.core.protocols import Environment, Experience, Exploration, Learner
from advjax.core.time import steps_in
from advjax.core.transition import Transition


class Position(NamedTuple):
    x: jax.Array
    steps: jax.Array
    """Steps taken in this episode."""
    habit: Tree


class Trajectories(Experience):
    """Follows the system from `env.reset`, and starts again when an episode ends.

    The learner always sees the true next state. A time limit is not a termination, so the step
    that meets it still bootstraps.

    Args:
        episode_seconds: the time limit of an episode, if any.
    """

    episode_seconds: Real | None = None

    def validate(self) -> None:
        if self.episode_seconds is not None:
            require_positive("episode_seconds", self.episode_seconds)

    def check(self, env: Environment) -> None:
        refuse_where(
            "Trajectories need dt > 0: at dt = 0 the state never moves. "
            "RandomStates works at dt = 0.",
            lambda dt: dt == 0,
            env.dt,
        )

    def init(self, env: Environment, exploration: Exploration, key: jax.Array) -> Position:
        reset_key, habit_key = jax.random.split(key)
        return Position(env.reset(reset_key), jnp.zeros((), int), exploration.init(env, habit_key))

    def collect(
        self,
        memory: Position,
        env: Environment,
        exploration: Exploration,
        learner: Learner,
        state: Tree,
        key: jax.Array,
    ) -> tuple[Position, Transition]:
        action_key, step_key, reset_key = jax.random.split(key, 3)
        habit, u = exploration.choose(memory.habit, env, learner, state, memory.x, action_key)
        transition = cast_reals(env.step(memory.x, cast_reals(u, env.dtype), step_key), env.dtype)
        steps, is_over = memory.steps + 1, transition.terminated
        if self.episode_seconds is not None:
            is_over |= steps >= steps_in(self.episode_seconds, env.dt).astype(steps.dtype)
        x = jnp.where(is_over, cast_reals(env.reset(reset_key), env.dtype), transition.next_state)
        return Position(x, jnp.where(is_over, 0, steps), habit), transition
