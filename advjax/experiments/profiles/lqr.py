"""Baird's LQR is scored as in section 6."""

import jax.numpy as jnp

from advjax.core.arrays import Real, Tree
from advjax.core.protocols import Learner
from advjax.envs.lqr import LQR
from advjax.exact.lqr import solve_lqr
from advjax.experiments.profiles.base import DIVERGENCE_FACTOR, Profile


class LQRProfile(Profile, serves=LQR):
    def measure(self, learner: Learner, state: Tree) -> dict[str, Real]:
        """`policy_error` is the paper's: the distance of the policy's constant from k1."""
        k1, gain = solve_lqr(self.env).k1, learner.gain(state)
        if gain is not None:
            return {"policy_error": jnp.abs(gain.reshape(()) - k1)}
        # A ratio that equals that distance whenever the policy is linear.
        probes = [jnp.full(1, x, self.env.dtype) for x in (-0.75, -0.25, 0.25, 0.75)]
        return {"policy_error": sum(abs(learner.act(state, x) + k1 * x).sum() for x in probes) / 2}

    def bound(self) -> Real:
        _, k2, k3, dt = solve_lqr(self.env)
        return DIVERGENCE_FACTOR * (k2 + (k3 + self.env.noise_rate()) * jnp.maximum(1, dt))
