"""A gymnax environment is scored by the return of its own episodes."""

from typing import Any

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real, Tree
from advjax.core.protocols import Exploration, Learner
from advjax.envs.gymnax import Gymnax
from advjax.envs.plant import TRIALS
from advjax.experience.ornstein_uhlenbeck import OrnsteinUhlenbeck
from advjax.experience.survey import fixed_keys
from advjax.experiments.profiles.plant import PlantProfile
from advjax.learners.deep import DeepLearner


class GymnaxProfile(PlantProfile, serves=Gymnax):
    costly = ("episode_return", "episode_length")  # type: ignore[assignment]

    def exploration(self, learner: Learner) -> Exploration:
        return OrnsteinUhlenbeck()

    def measure(self, learner: Learner, state: Tree) -> dict[str, Real]:
        """Means over greedy episodes, whose starts are the same in every run."""
        env = self.env

        def episode(key: jax.Array) -> Any:
            def once(index: jax.Array, carry: Any) -> Any:
                x, goes_on, total, length = carry
                step = env.step(x, learner.act(state, x), jax.random.fold_in(key, index + 1))
                total, length = total + jnp.where(goes_on, step.reward, 0), length + goes_on
                goes_on &= ~step.terminated
                return jnp.where(goes_on, step.next_state, x), goes_on, total, length

            zero = jnp.zeros((), env.dtype)
            start = env.reset(jax.random.fold_in(key, 0)), jnp.array(True), zero, zero
            return jax.lax.fori_loop(jnp.int32(0), jnp.int32(env.episode_steps), once, start)[2:]

        totals, lengths = jax.vmap(episode)(fixed_keys(TRIALS))
        measured = {"episode_return": totals.mean(), "episode_length": lengths.mean()}
        if isinstance(learner, DeepLearner):
            measured["bellman_error"] = state.error
        return measured
