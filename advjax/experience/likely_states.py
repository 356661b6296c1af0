"""Random states, with more of them where the policy tends to go."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real, Tree
from advjax.core.checks import require
from advjax.core.protocols import Environment, Experience, Exploration, Learner
from advjax.core.transition import Transition
from advjax.core.view import STRAYED, View
from advjax.experience.survey import time_scale

_STRIDE = 0.1  # of the time scale, and at most that much of the box
_HORIZONS, _MOST_STRIDES = 2, 400  # A walk lasts the shorter of these, on average.


class Walker(NamedTuple):
    x: jax.Array
    follows: jax.Array
    habit: Tree


class LikelyStates(Experience):
    """One transition from each of many random states. This works down to dt = 0.

    V's error is the sum of its residuals along the paths that the policy takes, and those crowd
    into places that uniform draws rarely hit, such as the goal. So some states are carried on from
    a uniform draw, in coarse strides along their last velocity, for about as long as rewards count.
    The strides only choose states: every transition is the plant's own, at its own dt.

    Args:
        share: the fraction of a batch that is chosen so. The rest are fresh uniform draws.
    """

    share: Real = 0.3

    def validate(self) -> None:
        require("share", self.share, lambda p: (p >= 0) & (p <= 1), "from 0 to 1")

    def init(self, env: Environment, exploration: Exploration, key: jax.Array) -> Walker:
        state_key, coin_key, habit_key = jax.random.split(key, 3)
        follows = jax.random.uniform(coin_key, dtype=env.dtype) < self.share
        x = env.states.sample(state_key, env.dtype)
        return Walker(x, follows, exploration.init(env, habit_key))

    def collect(
        self,
        memory: Walker,
        env: Environment,
        exploration: Exploration,
        learner: Learner,
        state: Tree,
        key: jax.Array,
    ) -> tuple[Walker, Transition]:
        action_key, step_key, coin_key, state_key = jax.random.split(key, 4)
        stride, (low, high) = _STRIDE * time_scale(env), env.states.bounds(env.dtype)
        # To the exploration, a stride's worth of time has passed since the last choice.
        paced = env.replace(dt=stride)
        habit, u = exploration.choose(memory.habit, paced, learner, state, memory.x, action_key)
        step = env.transition(memory.x, u, step_key)

        move = stride * step.drift + jnp.sqrt(stride * env.dt) * (step.velocity - step.drift)
        x = memory.x + jnp.clip(move, _STRIDE * (low - high), _STRIDE * (high - low))
        hazard = jnp.maximum(-stride * jnp.log(env.gamma) / _HORIZONS, 1 / _MOST_STRIDES)
        goes_on = memory.follows & (jax.random.uniform(coin_key, dtype=env.dtype) > hazard)
        is_over = env.is_over(x) if hasattr(env, "is_over") else step.terminated
        goes_on &= View.of(env).is_within(x, STRAYED) & jnp.logical_not(is_over)
        x = jnp.where(goes_on, x, env.states.sample(state_key, env.dtype))
        return Walker(x, memory.follows, habit), step
