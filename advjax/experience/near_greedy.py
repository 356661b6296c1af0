"""Exploration that follows the policy, however large its actions are."""

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real, Tree
from advjax.core.checks import require_positive
from advjax.core.protocols import Environment, Learner
from advjax.core.scales import Unbounded
from advjax.experience.exploration import EpsilonGreedy


class NearGreedy(EpsilonGreedy):
    """The greedy action, plus with probability `epsilon` a uniformly random departure.

    It serves problems whose actions have no bounds, and which state their `scales()`.

    Args:
        width: the largest departure, as a multiple of the problem's own scale.
    """

    epsilon: Real = 0.25
    width: Real = 1.0

    def validate(self) -> None:
        super().validate()
        require_positive("width", self.width)

    def choose(
        self,
        habit: Tree,
        env: Environment,
        learner: Learner,
        state: Tree,
        x: jax.Array,
        key: jax.Array,
    ) -> tuple[Tree, jax.Array]:
        if not hasattr(env, "scales"):
            raise TypeError(f"NearGreedy needs unbounded actions, as in LinearQuadratic; got {env}")
        coin_key, action_key = jax.random.split(key)
        habit, explores = self._toss(habit, env, coin_key)
        departure = Unbounded(self.width * env.scales().actions).sample(action_key, env.dtype)
        return habit, learner.act(state, x) + jnp.where(explores, departure, 0)
