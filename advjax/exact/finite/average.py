"""The undiscounted measures ρ and σ (equations 7 and 8)."""

from typing import Any, NamedTuple

import numpy as np

from advjax.envs.finite import FiniteMDP
from advjax.exact.finite.bellman import Bellman, Values
from advjax.exact.finite.evaluation import chain_of, read_policy
from advjax.exact.finite.graphs import closed_classes
from advjax.exact.finite.linear import LinearSolver

_TIE = 1e-10  # Gains below this, relative to the terms that they come from, are rounding.


class AverageReward(NamedTuple):
    rho: np.ndarray
    """From each state, the long-run reward for a step. An episode's end is followed by zeros."""
    sigma: np.ndarray
    """From each state, the total by which rewards exceed ρ."""
    policy: np.ndarray


def average_reward(mdp: FiniteMDP, policy: Any = None) -> AverageReward:
    """ρ and σ of `policy`, or by default of a T-optimal one: the best ρ, and then the best σ.

    γ plays no part. The chain may be periodic, and may have several recurrent classes.

    Args:
        policy: actions [..., state], or probabilities [..., state, action].
    """
    bellman = Bellman.of(mdp, discounted=False)
    policy = _t_optimal(bellman) if policy is None else np.asarray(policy)
    chances = read_policy(mdp, policy)
    chains = (chain_of(bellman, each) for each in chances.reshape(-1, len(bellman.owners)))
    measures = np.array([_Limits(chain).split(chain.rewards) for chain in chains])
    rho, sigma = measures.swapaxes(0, 1).reshape(2, *chances.shape[:-1])
    return AverageReward(rho, sigma, policy)


class _Limits:
    """The long-run behaviour of one Markov chain."""

    def __init__(self, chain: Bellman) -> None:
        from scipy import sparse

        labels, matrix = closed_classes(chain), chain.matrix()
        self._inner, self._outer = np.flatnonzero(labels >= 0), np.flatnonzero(labels < 0)
        _, firsts, classes = np.unique(labels[self._inner], True, True)
        self._heads = firsts[classes]
        # In each class, the first state's excess is pinned at 0, and its column solves for ρ.
        size = len(self._inner)
        members = sparse.csr_array((np.ones(size), (np.arange(size), self._heads)), (size, size))
        others = sparse.diags_array((self._heads != np.arange(size)) * 1.0)
        self._within = LinearSolver().load(matrix[self._inner][:, self._inner] @ others + members)
        self._before = LinearSolver().load(matrix[self._outer][:, self._outer])
        self._entering = chain.jumps[self._outer][:, self._inner]

    def split(self, rewards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The long-run mean of `rewards` from each state, and the total excess over it."""
        inner, outer, heads = self._inner, self._outer, self._heads
        mean, excess = np.zeros((2, len(rewards)))
        solved = self._within.refined(rewards[inner])
        mean[inner] = solved[heads]
        solved[heads] = 0
        excess[inner] = solved - self._within.refined(solved)[heads]
        mean[outer] = self._before.refined(self._entering @ mean[inner])
        excess[outer] = self._before.refined(
            rewards[outer] - mean[outer] + self._entering @ excess[inner]
        )
        return mean, excess


def _t_optimal(bellman: Bellman) -> np.ndarray:
    """Veinott's policy iteration: improve ρ, among ties σ, and among those the next term."""
    offered = bellman.by_state(bellman.rewards > -np.inf)
    policy, seen = bellman.by_state(bellman.rewards).argmax(1), set()
    rewards = np.where(offered.ravel(), bellman.rewards, 0)
    drift = bellman._replace(rewards=np.zeros(len(rewards)))
    while (identity := hash(policy.tobytes())) not in seen:
        seen.add(identity)
        rows = bellman.rows_of(policy)
        limits = _Limits(bellman.following(rows))
        rho, sigma = limits.split(rewards[rows])
        candidates, scale = offered.copy(), np.abs(rewards).max()
        for term, gain in ((rho, 0), (sigma, rewards), (-limits.split(sigma)[1], 0)):
            scores = bellman.by_state(drift.residuals(Values(0.0, term)) + gain)
            scores[~candidates] = -np.inf
            scale = max(scale, bellman.outflows.max() * np.abs(term).max())
            candidates &= scores >= scores.max(1, keepdims=True) - _TIE * scale
        policy = np.where(candidates.ravel()[rows], policy, candidates.argmax(1))
    return policy
