"""Continuous-time Markov chains, and what holding an action for dt seconds does in them."""

import math
from typing import Any

import numpy as np

from advjax.core.component import Component
from advjax.envs.finite.arrays import read_arrays, rewards_by_pair, square_matrices
from advjax.envs.finite.model import Model, action_mask, place, state_mask

_NEGLIGIBLE = 1e-17  # A chance below this, relative to that of one jump, is dropped.
_MOST_OUTCOMES = 2**26


class Chain(Component):
    """Jump rates as coordinates, kept so that a change of dt or γ can discretise them again."""

    pairs: Any
    targets: Any
    rates: Any
    reward_rates: Any
    is_terminal: Any
    offered: Any

    holds_settings = False

    def __repr__(self) -> str:
        return f"<{len(self.rates):,} jump rates>"

    def discretised(self, dt: float, gamma: float, start: Any) -> Model:
        """P = exp(dt·generator), and R as in equation 5."""
        from scipy import sparse

        states, actions = self.offered.shape
        shape = states * actions, states
        jumps = sparse.csr_array((self.rates, (self.pairs, self.targets)), shape)
        matrices, rewards = [], []
        for action in range(actions):
            # A state that is entered in mid-step and lacks the action takes its first instead.
            held = np.where(self.offered[:, action], action, self.offered.argmax(1))
            rows = np.arange(states) * actions + held
            matrix, reward = _hold(jumps[rows], self.reward_rates.ravel()[rows], dt, gamma)
            matrices.append(matrix)
            rewards.append(reward)
        return read_arrays(matrices, np.stack(rewards, 1), start, self.is_terminal, self.offered)


def read_rates(rates: Any, reward_rates: Any, terminal: Any, available: Any) -> Chain:
    from scipy import sparse

    matrices = square_matrices("rates", rates)
    shape = states, actions = matrices[0].shape[0], len(matrices)
    is_terminal, offered = state_mask("terminal", terminal, states), action_mask(available, shape)
    is_read = offered & ~is_terminal[:, None]
    stacked = sparse.vstack(matrices).tocoo()
    action, state = np.divmod(stacked.row, states)
    kept = is_read[state, action]
    pairs, targets, values = (state * actions + action)[kept], stacked.col[kept], stacked.data[kept]
    is_jump = targets != pairs // actions
    if len(wrong := np.flatnonzero(~np.isfinite(values) | (is_jump & (values < 0)))):
        raise ValueError(
            f"Each rate must be finite and at least 0; got {values[wrong[0]]:g} "
            f"for {place(pairs[wrong[0]], actions)}, next state {targets[wrong[0]]}"
        )
    leaving = np.bincount(pairs[is_jump], values[is_jump], states * actions)[pairs]
    is_wrong = ~is_jump & (values != 0) & ~np.isclose(-values, leaving, rtol=1e-6, atol=0)
    if len(wrong := np.flatnonzero(is_wrong)):
        raise ValueError(
            "The diagonal of rates must be 0, or minus the rest of its row; got "
            f"{values[wrong[0]]:g} for {place(pairs[wrong[0]], actions)}, "
            f"whose other rates sum to {leaving[wrong[0]]:g}"
        )
    rewards = np.where(is_read, rewards_by_pair("reward_rates", reward_rates, shape), 0)
    if len(wrong := np.flatnonzero(~np.isfinite(rewards))):
        raise ValueError(
            f"Each reward rate must be finite; got {rewards.flat[wrong[0]]:g} "
            f"for {place(wrong[0], actions)}"
        )
    return Chain(pairs[is_jump], targets[is_jump], values[is_jump], rewards, is_terminal, offered)


def _hold(jumps: Any, reward_rate: np.ndarray, dt: float, gamma: float) -> tuple[Any, np.ndarray]:
    """Taylor series over a fraction of the step, then doubling. P's terms never cancel."""
    from scipy import sparse

    leaving, decay = jumps.sum(1), -math.log(gamma)
    fastest = float(leaving.max())
    doublings = max(0, math.ceil(math.log2(max(2 * dt * (fastest + decay), 1))))
    span = dt / 2**doublings
    least = _NEGLIGIBLE * min(1, fastest * span)
    shifted = span * (jumps + sparse.diags_array(fastest - leaving))
    matrix = term = math.exp(-fastest * span) * sparse.eye_array(len(leaving), format="csr")
    reward = part = span * reward_rate
    for order in range(1, 25):
        term = _product(term, shifted / order, least)
        part = span * (jumps @ part - (leaving + decay) * part) / (order + 1)
        matrix, reward = matrix + term, reward + part
    for _ in range(doublings):
        reward = reward + gamma**span * (matrix @ reward)
        matrix, span = _product(matrix, matrix, least), 2 * span
        matrix = sparse.diags_array(1 / matrix.sum(1)) @ matrix
    return matrix, reward


def _product(left: Any, right: Any, least: float) -> Any:
    left, right = left.tocsr(), right.tocsr()
    if min(np.diff(right.indptr)[left.indices].sum(), left.shape[0] ** 2) > _MOST_OUTCOMES:
        raise ValueError(
            f"One step of this chain reaches too many states to store (over {_MOST_OUTCOMES:,} "
            "outcomes for one action). Use a shorter dt, or from_arrays with P = I + dt·rates."
        )
    product = left @ right
    product.data[product.data <= least] = 0
    product.eliminate_zeros()
    return product
