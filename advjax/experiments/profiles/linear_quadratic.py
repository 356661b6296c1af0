"""A linear quadratic problem is scored by the relative error of the gain."""

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real, Tree
from advjax.core.protocols import Exploration, Learner
from advjax.envs.linear_quadratic import LinearQuadratic
from advjax.exact.linear_quadratic import solve_linear_quadratic
from advjax.experience.exploration import EpsilonGreedy
from advjax.experience.near_greedy import NearGreedy
from advjax.experiments.profiles.base import DIVERGENCE_FACTOR, Profile
from advjax.functions.quadratic import Quadratic
from advjax.learners.least_squares_advantage import LeastSquaresAdvantage


class LinearQuadraticProfile(Profile, serves=LinearQuadratic):
    def exploration(self, learner: Learner) -> Exploration:
        learner = getattr(learner, "rule", learner)
        if isinstance(learner, LeastSquaresAdvantage):
            return EpsilonGreedy(1.0)  # a greedy action adds little to a fit
        is_quadratic = isinstance(getattr(learner, "function", False), Quadratic | None)
        return NearGreedy() if is_quadratic else EpsilonGreedy()

    def measure(self, learner: Learner, state: Tree) -> dict[str, Real]:
        """`policy_error` is ‖K − K*‖/‖K*‖ in the Frobenius norm, or ‖K‖ if K* is 0."""
        best, gain = solve_linear_quadratic(self.env).gain, learner.gain(state)
        if gain is None:
            # A ratio that equals that error whenever the policy is linear.
            half = jnp.asarray(self.env.states.extent, self.env.dtype) / 2
            steps = jnp.concatenate([half, -half])
            probes = jnp.concatenate([jnp.diag(half), -jnp.diag(half)])
            gain = -jax.vmap(learner.act, (None, 0))(state, probes).T / steps[None]
            best = jnp.tile(best, 2)
        size = jnp.linalg.norm(best)
        return {"policy_error": jnp.sqrt(jnp.sum((gain - best) ** 2)) / jnp.where(size, size, 1)}

    def bound(self) -> Real:
        best, scales = solve_linear_quadratic(self.env), self.env.scales()
        least = jnp.minimum(scales.actions.min(), min(1, *self.env.states.extent))
        advantage = scales.reward_rate / least**2 * jnp.maximum(1, self.env.dt)
        return DIVERGENCE_FACTOR * (jnp.abs(best.value_matrix).max() + best.noise_cost + advantage)
