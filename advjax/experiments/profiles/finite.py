"""A finite MDP is followed in episodes, and scored against its exact optimum."""

import functools

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real, Tree, is_traced
from advjax.core.lookup import take
from advjax.core.protocols import Experience, Exploration, Learner
from advjax.envs.finite import FiniteMDP
from advjax.exact.finite.optimum import Optimum, optimum_of, time_limit
from advjax.experience.exploration import Boltzmann
from advjax.experience.trajectories import Trajectories
from advjax.experiments.profiles.base import DIVERGENCE_FACTOR, Profile
from advjax.learners.actor_critic import ActorCritic


class FiniteProfile(Profile, serves=FiniteMDP):
    costly = ("regret", "value_error", "policy_error")
    record = 20

    def default_record(self, has_criterion: bool) -> int | None:
        # A criterion is checked only at these steps, so then they must be close, however early.
        return None if has_criterion else self.record

    def exploration(self, learner: Learner) -> Exploration:
        is_on_policy = isinstance(getattr(learner, "rule", learner), ActorCritic)
        return Boltzmann() if is_on_policy else super().exploration(learner)

    def experience(self, learner: Learner) -> Experience:
        return Trajectories(None if is_traced(self.env) else time_limit(self.env))

    def solve(self) -> Optimum:
        return optimum_of(self.env)

    def measure(self, learner: Learner, state: Tree) -> dict[str, jax.Array]:
        """`regret` is V* − V of the greedy policy, from the start. `value_error` is the root mean
        square of V − V*, and `policy_error` the share of greedy actions that are not optimal, both
        over the states that episodes can reach.
        """
        optimum, states = self._exact, jnp.arange(self.env.states.size, dtype=jnp.int32)
        policy = jax.vmap(learner.act, (None, 0))(state, states)
        values = jax.vmap(learner.state_value, (None, 0))(state, states)
        measured = {}
        if optimum.scorer is not None:
            measured["regret"] = optimum.scorer.regret(policy)
        if values is not None:
            squares = jnp.where(optimum.weights > 0, (values - optimum.values) ** 2, 0)
            measured["value_error"] = jnp.sqrt(jnp.sum(optimum.weights * squares))
        is_optimal = jax.vmap(take)(jnp.asarray(optimum.is_optimal), policy)
        return measured | {"policy_error": jnp.where(is_optimal, 0, optimum.weights).sum()}

    def bound(self) -> Real:
        return DIVERGENCE_FACTOR * self._exact.scale

    @functools.cached_property
    def _exact(self) -> Optimum:
        return self.solve() if self.optimum is None else self.optimum
