"""Ways to depart from the greedy action."""

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real, Tree
from advjax.core.checks import require
from advjax.core.protocols import Environment, Exploration, Learner


class EpsilonGreedy(Exploration):
    """A uniformly random action with probability `epsilon`, or else the greedy one."""

    epsilon: Real = 0.5

    def validate(self) -> None:
        require("epsilon", self.epsilon, lambda p: (p >= 0) & (p <= 1), "from 0 to 1")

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
        explores = jax.random.uniform(coin_key, dtype=env.dtype) < self.epsilon
        random = env.actions.sample(action_key, env.dtype)
        return habit, jnp.where(explores, random, learner.act(state, x))
