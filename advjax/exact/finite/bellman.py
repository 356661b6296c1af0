"""The Bellman equation of a finite MDP, arranged so that little cancels."""

import functools
import math
from typing import Any, NamedTuple, Self

import numpy as np

from advjax.core.arrays import is_traced
from advjax.envs.finite import FiniteMDP

EPSILON = float(np.finfo(float).eps)


class Values(NamedTuple):
    """V = level + relative. With long horizons, V is nearly level, which would swamp the rest."""

    level: float
    relative: np.ndarray

    def plus(self, change: np.ndarray) -> "Values":
        relative = self.relative + change
        level = self.level + (relative.max() + relative.min()) / 2
        return Values(level, relative - (level - self.level))

    @property
    def total(self) -> np.ndarray:
        return self.level + self.relative


class Bellman(NamedTuple):
    """One row for each choice. For row i of state x, Q − V(x) is

        rewards[i] − leaks[i]·V(x) + Σ jumps[i, y]·(V(y) − V(x))

    Staying in x is left out, so every term shrinks with dt.
    """

    jumps: Any
    """γ^dt times the chance of going on in each other state; sparse."""
    leaks: np.ndarray
    """What discounting and endings take from 1."""
    rewards: np.ndarray
    """−inf for an action that the state lacks."""
    owners: np.ndarray
    outflows: np.ndarray
    """A row's leak and jumps together."""
    roundings: int
    """How many operations' rounding errors can meet in one residual."""

    @classmethod
    def of(cls, mdp: FiniteMDP, discounted: bool = True) -> Self:
        from scipy import sparse

        if not isinstance(mdp, FiniteMDP):
            raise TypeError(f"mdp must be a FiniteMDP; got {mdp!r}")
        if is_traced(mdp):
            raise TypeError("A FiniteMDP is solved on the host, so not inside jit, vmap or grad")
        model = mdp.model
        offsets, chances = np.array(model.outcomes.offsets), np.asarray(model.outcomes.chances)
        (states, actions), ends = model.available.shape, np.asarray(model.ends)
        lost = loss(mdp) if discounted else 0.0
        g = float(mdp.gamma) ** float(mdp.dt) if discounted else 1.0

        def row_sums(terms: np.ndarray) -> np.ndarray:
            return np.add.reduceat(terms, offsets[:-1], dtype=float)

        rewards = row_sums(chances * np.asarray(model.rewards))
        rewards[~np.ravel(model.available)] = -np.inf
        leaks = lost + g * row_sums(chances * ends) if ends.any() else np.full(len(rewards), lost)
        owners = np.arange(states, dtype=np.int32).repeat(actions)
        successors = np.array(model.successors, copy=None)
        weights = np.multiply(chances, g, dtype=float)
        weights[ends | (successors == owners.repeat(np.diff(offsets)))] = 0
        outflows = leaks + row_sums(weights)
        jumps = sparse.csr_array((weights, successors, offsets), (len(rewards), states))
        jumps.eliminate_zeros()
        return cls(jumps, leaks, rewards, owners, outflows, mdp.most_outcomes + 4)

    @property
    def states(self) -> int:
        return self.jumps.shape[1]

    def residuals(self, values: Values) -> np.ndarray:
        """Q − V, by row."""
        residuals = self.jumps @ values.relative
        residuals -= self.outflows * values.relative.take(self.owners)
        residuals += self.rewards - values.level * self.leaks
        return residuals

    def rounding(self, values: Values) -> float:
        """A bound on the rounding error of any residual."""
        reward = max(self.rewards.max(), -self.rewards.min(where=self.rewards > -np.inf, initial=0))
        spread = 2 * self.outflows.max() * np.abs(values.relative).max()
        return EPSILON * self.roundings * (reward + self.leaks.max() * abs(values.level) + spread)

    def by_state(self, rows: np.ndarray) -> np.ndarray:
        return rows.reshape(self.states, -1)

    def best(self, rows: np.ndarray) -> np.ndarray:
        """The greatest of each state's rows."""
        table = self.by_state(rows)
        # NumPy is slow to reduce a short last axis.
        return functools.reduce(np.maximum, table.T) if table.shape[1] < 32 else table.max(1)

    def following(self, rows: np.ndarray) -> "Bellman":
        """The Markov chain that takes one given row in each state."""
        chosen = (part[rows] for part in self[:-1])
        return Bellman(*chosen, roundings=self.roundings)  # type: ignore[misc]

    def rows_of(self, policy: np.ndarray) -> np.ndarray:
        return np.arange(0, len(self.owners), len(self.owners) // self.states) + policy

    def matrix(self) -> Any:
        """I − γ^dt·P, for a Markov chain."""
        from scipy import sparse

        return (sparse.diags_array(self.outflows) - self.jumps).tocsr()


def loss(mdp: FiniteMDP) -> float:
    """1 − γ^dt."""
    return -math.expm1(float(mdp.dt) * math.log(mdp.gamma)) + 0.0
