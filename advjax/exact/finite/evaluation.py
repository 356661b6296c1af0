"""The exact values of a given policy."""

from typing import Any

import numpy as np

from advjax.envs.finite import FiniteMDP
from advjax.exact.finite.bellman import Bellman, loss
from advjax.exact.finite.graphs import closed_classes
from advjax.exact.finite.linear import LinearSolver


def evaluate_policy(mdp: FiniteMDP, policy: Any) -> np.ndarray:
    """The expected discounted return from each state.

    Args:
        policy: actions [..., state], or probabilities [..., state, action]. Leading axes, such as
            those of `result.policy(range(states))`, are kept.

    >>> evaluate_policy(FiniteMDP.from_grid("S.G", gamma=0.5), [2, 2, 2])
    array([0.5, 1. , 0. ])
    """
    bellman = Bellman.of(mdp)
    chances = read_policy(mdp, policy)
    distinct, which = np.unique(chances.reshape(-1, len(bellman.owners)), False, True, axis=0)
    values = np.array([_values(chain_of(bellman, each), loss(mdp)) for each in distinct])
    return values[which.ravel()].reshape(chances.shape[:-1])


def read_policy(mdp: FiniteMDP, policy: Any) -> np.ndarray:
    """Probabilities [..., state, action]."""
    array, available = np.asarray(policy), np.asarray(mdp.model.available)
    shape = states, actions = available.shape
    if array.dtype.kind not in "biuf":
        raise TypeError(f"policy must be an array of actions or probabilities; got {policy!r}")
    is_mixed = array.shape[-2:] == shape
    if is_mixed and states == actions:  # It might be a batch of policies.
        could_be_chances = (array % 1).any() or (array.sum(-1) == 1).all()
        is_mixed = array.dtype.kind not in "iu" and bool(could_be_chances)
    if is_mixed:
        is_wrong = ~((array >= 0).all(-1) & (np.abs(array.sum(-1) - 1) <= 1e-6))
        allowed = "probabilities that sum to 1"
    elif array.shape[-1:] == (states,):
        is_wrong, allowed = ~np.isin(array, range(actions)), f"an action from 0 to {actions - 1}"
    else:
        raise ValueError(
            f"policy must be actions [..., {states}] or probabilities [..., {states}, {actions}]; "
            f"got shape {list(array.shape)}"
        )
    if is_wrong.any():
        where = tuple(np.argwhere(is_wrong)[0])
        raise ValueError(f"policy must give {allowed}; got {array[where]} in state {where[-1]}")
    chances = array.astype(float) if is_mixed else (array[..., None] == np.arange(actions)) * 1.0
    if len(lacking := np.argwhere((chances > 0) & ~available)):
        state, action = lacking[0][-2:]
        raise ValueError(f"policy takes action {action} in state {state}, which lacks it")
    return chances / chances.sum(-1, keepdims=True)


def chain_of(bellman: Bellman, chances: np.ndarray) -> Bellman:
    """The Markov chain that takes each row with the given chance."""
    from scipy import sparse

    rows = np.flatnonzero(chances)
    entries = chances.ravel()[rows], (bellman.owners[rows], rows)
    mix = sparse.csr_array(entries, (bellman.states, len(bellman.owners)))
    by_row = ("jumps", "leaks", "rewards", "outflows")
    mixed = {name: mix @ getattr(bellman, name) for name in by_row}
    return bellman._replace(owners=np.arange(bellman.states), **mixed)


def _values(chain: Bellman, lost: float) -> np.ndarray:
    if not lost:
        is_endless = closed_classes(chain) >= 0
        if (is_unbounded := is_endless & (chain.rewards != 0)).any():
            raise ValueError(
                "At gamma = 1 this policy's values are unbounded or undefined: it returns to state "
                f"{is_unbounded.argmax()} and its reward for ever. "
                "Use a gamma below 1, or average_reward."
            )
        # A class that earns nothing is worth 0, and stays so if it leaks.
        chain = chain._replace(leaks=chain.leaks + is_endless, outflows=chain.outflows + is_endless)
    return LinearSolver().values(chain).total
