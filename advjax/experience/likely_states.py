"""Random states, with more of them where the policy tends to go."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real, Tree
from advjax.core.checks import require
from advjax.core.protocols import Environment, Experience, Exploration, Learner
from advjax.core.spread import spread
from advjax.core.transition import Transition
from advjax.core.view import FARTHEST, STRAYED, View
from advjax.experience.survey import time_scale

_STRIDE = 0.1  # of the time scale, and at most that much of the box
_GREEDY = 0.5  # of a walker's steps. In the rest it explores, and stays where it is.
_MOST_STEPS = 400  # that a walk lasts, on average
_LANDMARKS = 32


class Walker(NamedTuple):
    x: jax.Array
    follows: jax.Array
    habit: Tree


class LikelyStates(Experience):
    """One transition from each of many random states. This works down to dt = 0.

    V's error is the sum of its residuals along the paths that the policy takes, and those crowd
    into places that uniform draws rarely hit, such as the goal. So some states are carried on, from
    a uniform draw or an episode's start, in coarse strides along the greedy policy, for about as
    long as rewards count.
    The strides only choose states: every transition is the plant's own, at its own dt.

    A good path may have to leave the box, so a walk goes on outside it while V there is no worse
    than it is somewhere inside. That keeps it from following a runaway.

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
        if hasattr(learner, "latest"):
            # Walkers gather where a policy stalls. With a lag, they overcorrect V there.
            state = learner.latest(state)
        action_key, step_key, coin_key, state_key = jax.random.split(key, 4)
        stride, (low, high) = _STRIDE * time_scale(env), env.states.bounds(env.dtype)
        # To the exploration, a stride's worth of time has passed since the last choice.
        paced = env.replace(dt=stride)
        habit, u = exploration.choose(memory.habit, paced, learner, state, memory.x, action_key)
        greedy_coin, last_coin, start_coin = jax.random.uniform(coin_key, (3,), env.dtype)
        strides = memory.follows & (greedy_coin < _GREEDY)
        u = jnp.where(strides, learner.act(state, memory.x), u)
        is_noisy = hasattr(env, "coin_step") and env.has("diffusion")
        step = (env.coin_step if is_noisy else env.transition)(memory.x, u, step_key)

        move = stride * step.drift + jnp.sqrt(stride * env.dt) * (step.velocity - step.drift)
        move = jnp.clip(move, _STRIDE * (low - high), _STRIDE * (high - low))
        x = memory.x + jnp.where(strides, move, 0)
        hazard = jnp.maximum(-_GREEDY * stride * jnp.log(env.gamma), 1 / _MOST_STEPS)
        is_over = env.is_over(x) if hasattr(env, "is_over") else step.terminated
        goes_on = memory.follows & (last_coin > hazard) & jnp.logical_not(is_over)
        goes_on &= _is_on_course(env, learner, state, x)
        start, anywhere = env.reset(state_key), env.states.sample(state_key, env.dtype)
        fresh = jnp.where(memory.follows & (start_coin < 0.5), start, anywhere)
        x = jnp.where(goes_on, x, fresh.astype(x.dtype))
        return Walker(x, memory.follows, habit), step


def _is_on_course(env: Environment, learner: Learner, state: Tree, x: jax.Array) -> jax.Array:
    view, value = View.of(env), learner.state_value(state, x)
    if value is None:
        return view.is_within(x, STRAYED)
    landmarks = spread(env.states, env.dtype, _LANDMARKS)
    worst = jnp.asarray(jax.vmap(partial(learner.state_value, state))(landmarks)).min()
    return view.is_within(x, jnp.where(value > worst, FARTHEST, STRAYED))
