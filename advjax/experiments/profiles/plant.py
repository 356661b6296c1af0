"""A plant is scored by trying the greedy policy on it."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Real, Tree
from advjax.core.protocols import Experience, Exploration, Learner
from advjax.core.spread import spread
from advjax.core.time import discount
from advjax.core.view import FARTHEST, View
from advjax.envs.plant import Plant
from advjax.experience.likely_states import LikelyStates
from advjax.experience.ornstein_uhlenbeck import OrnsteinUhlenbeck
from advjax.experience.survey import fixed_keys
from advjax.experiments.encoding import uses_own_code
from advjax.experiments.profiles.base import Profile
from advjax.experiments.trials import Course, Trial
from advjax.learners.deep import DeepLearner


class PlantProfile(Profile, serves=Plant):
    costly = ("reward_per_second", "seconds_lasted", "doubt")
    record = 10

    def exploration(self, learner: Learner) -> Exploration:
        """Where an ending may be a failure, strong noise would hide how the policy itself fails."""
        if not isinstance(learner, DeepLearner):  # It sees one fresh state at a time.
            return super().exploration(learner)
        may_fail = self.env.has("terminated") and not self.env.has("terminal_reward")
        return OrnsteinUhlenbeck(sigma=0.25) if may_fail else OrnsteinUhlenbeck()

    def experience(self, learner: Learner) -> Experience:
        return LikelyStates() if isinstance(learner, DeepLearner) else super().experience(learner)

    def solve(self) -> None:
        """No optimum is known, but this is the host's one look at the plant before a run."""
        if isinstance(self.env, Plant) and uses_own_code(self.env):
            self.env.check_functions()

    def measure(self, learner: Learner, state: Tree) -> dict[str, Real]:
        measured = self._try(learner, state) if self.env.has("dynamics") else {}
        if isinstance(learner, DeepLearner):
            measured["bellman_error"] = state.error
        return measured

    def _try(self, learner: Learner, state: Tree) -> dict[str, Real]:
        plant, course, starts = self.env, Course.of(self.env), self.env.trial_starts()
        count = len(starts)

        def one(x: jax.Array, key: jax.Array, is_greedy: Any, blind: jax.Array) -> Trial:
            return course.follow(
                lambda x, n: jnp.where(is_greedy, learner.act(state, x), blind[n % len(blind)]),
                x,
                key,
            )

        # The same loop runs the policy and, as a yardstick, random actions.
        blind = spread(plant.actions, plant.dtype, 2 * count * 64).reshape(
            2 * count, 64, *plant.actions.shape
        )
        both = jax.vmap(one)(
            jnp.tile(starts, (2, 1)), fixed_keys(2 * count), np.arange(2 * count) < count, blind
        )
        trials = jax.tree.map(lambda leaf: leaf[:count], both)

        seconds = course.steps.astype(plant.dtype) * course.hold
        measured = {"reward_per_second": trials.reward.mean() / seconds}
        if plant.has("terminated"):
            measured["seconds_lasted"] = trials.steps.astype(plant.dtype).mean() * course.hold
        if isinstance(learner, DeepLearner):
            values = jax.vmap(learner.state_value, (None, 0))(
                state, jnp.concatenate([starts, trials.x])
            )
            rest = jnp.where(trials.has_ended, 0, discount(plant.gamma, seconds) * values[count:])
            missed = values[:count] - trials.discounted - rest
            gained = trials.discounted - jnp.nan_to_num(both.discounted[count:], nan=-jnp.inf)
            # What random actions earn while running away is no yardstick.
            is_near = jax.vmap(View.of(plant).is_within, (0, None))(both.x[count:], FARTHEST)
            gain = jnp.where(is_near, gained, jnp.maximum(gained, 0)).mean()
            error = self._error(missed, trials.discounted)
            # A policy that is greedy for its own true values is optimal, so none need be known.
            measured["doubt"] = jnp.nan_to_num(error / (error + jnp.maximum(gain, 0)), nan=1)
        return measured

    def _error(self, missed: jax.Array, earned: jax.Array) -> jax.Array:
        """How far V was from what the trials earned."""
        shared = jnp.abs(missed.mean())
        if self.env.has("diffusion"):
            return shared
        if not self.env.has("terminated"):
            # An error that all states share changes no action. Only unlike starts can show one.
            shared = jnp.maximum(shared - earned.std(), 0)
        return jnp.hypot(shared, missed.std())

    def bound(self) -> Real:
        return 1e6
