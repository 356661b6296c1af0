"""Experience as a controller gathers it: each step starts where the last one ended."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real, Tree, cast_reals, either
from advjax.core.checks import refuse_where, require_positive
from advjax.core.protocols import Environment, Experience, Exploration, Learner
from advjax.core.spaces import Discrete
from advjax.core.time import steps_in
from advjax.core.transition import Transition


class Tally(NamedTuple):
    """What a learner has gathered. Rewards here are not discounted."""

    earlier_reward: jax.Array
    current_reward: jax.Array
    episodes: jax.Array
    last_reward: jax.Array
    last_steps: jax.Array

    def after(self, reward: jax.Array, steps: jax.Array, is_over: jax.Array) -> "Tally":
        reward = self.current_reward + reward
        ended = Tally(self.earlier_reward + reward, 0 * reward, self.episodes + 1, reward, steps)
        going_on = self._replace(current_reward=reward)
        return either(is_over, ended, going_on)


class Position(NamedTuple):
    x: jax.Array
    steps: jax.Array
    """Steps taken in this episode."""
    habit: Tree
    tally: Tally | None = None


class Trajectories(Experience):
    """Follows the system from `env.reset`, and starts again when an episode ends.

    The learner always sees the true next state. A time limit is not a termination, so the step
    that meets it still bootstraps.

    Where states are discrete, it measures `reward` (all that was gathered), `episodes` (how many
    have ended), and the last one's `episode_reward` and `episode_steps` (NaN before the first).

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
        count, total = jnp.zeros((), int), jnp.zeros((), env.dtype)
        is_finite = isinstance(env.states, Discrete)
        tally = Tally(total, total, count, total, count) if is_finite else None
        return Position(env.reset(reset_key), count, exploration.init(env, habit_key), tally)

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
        transition = env.transition(memory.x, u, step_key)
        steps, is_over = memory.steps + 1, transition.terminated
        if self.episode_seconds is not None:
            is_over |= steps >= steps_in(self.episode_seconds, env.dt).astype(steps.dtype)
        x = jnp.where(is_over, cast_reals(env.reset(reset_key), env.dtype), transition.next_state)
        tally = memory.tally and memory.tally.after(transition.reward, steps, is_over)
        return Position(x, jnp.where(is_over, 0, steps), habit, tally), transition

    def measure(self, memory: Position) -> dict[str, jax.Array]:
        if (tally := memory.tally) is None:
            return {}
        return {
            "reward": tally.earlier_reward + tally.current_reward,
            "episodes": tally.episodes,
            "episode_reward": jnp.where(tally.episodes > 0, tally.last_reward, jnp.nan),
            "episode_steps": jnp.where(tally.episodes > 0, tally.last_steps, jnp.nan),
        }
