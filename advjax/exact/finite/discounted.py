"""Optimal values when γ is below 1."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from advjax.exact.finite.bellman import EPSILON, Bellman, Values
from advjax.exact.finite.linear import LinearSolver

_SWEEPS_BETWEEN_CHECKS = 4
_LOOKAHEAD = 24


class Certified(NamedTuple):
    values: Values
    error_bound: float
    is_final: bool = True
    """Whether rounding rules out a better bound."""


def certify(bellman: Bellman, lost: float, values: Values, change: np.ndarray) -> Certified:
    """MacQueen's bounds: V* − V lies between the least and greatest change, over 1 − γ^dt."""
    low, high, rounding = change.min(), change.max(), bellman.rounding(values)
    # Where episodes can end, adding a constant to V does not add it to every backup.
    shift = (low + high) / 2 if bellman.leaks.max() <= lost else 0.0
    spread = max(high - shift, shift - low)
    values = Values(values.level + shift / lost, values.relative)
    largest = abs(values.level) + np.abs(values.relative).max() + abs(shift) / lost
    return Certified(values, (spread + rounding) / lost + 4 * EPSILON * largest, spread <= rounding)


def by_sweeps(
    bellman: Bellman, lost: float, sweep: Callable[[Values], Values] | None = None
) -> Iterator[Certified]:
    """Value iteration: synchronous, unless another `sweep` is given."""
    values = Values(0.0, np.zeros(bellman.states))
    while True:
        change = bellman.best(bellman.residuals(values))
        yield certify(bellman, lost, values, change)
        values = sweep(values) if sweep else values.plus(change)


def by_best_means(bellman: Bellman, lost: float) -> Iterator[Certified]:
    """Modified policy iteration while it converges fast, and then exact policy iteration."""
    values, solver = Values(0.0, np.zeros(bellman.states)), LinearSolver()
    bounds, is_fast, exact_rounds = [np.inf] * 3, True, 0
    while True:
        residuals = bellman.residuals(values)
        rows = bellman.rows_of(bellman.by_state(residuals).argmax(1))
        change = residuals[rows]
        yield (answer := certify(bellman, lost, values, change))
        is_fast &= answer.error_bound < bounds[0] / 8
        chain, bounds = bellman.following(rows), [*bounds[1:], answer.error_bound]
        if is_fast:
            # Each backup's change is the last one's, carried a step along the chain.
            total, staying = change.copy(), 1 - chain.outflows
            for _ in range(_SWEEPS_BETWEEN_CHECKS):
                total += (change := chain.jumps @ change + staying * change)
            values = values.plus(total)
            continue
        values = values.plus(solver.load(chain.matrix()).solve(change))
        exact_rounds += 1
        # In a maze a policy improves by one cell a round, which sweeps do for less.
        for _ in range(_LOOKAHEAD if exact_rounds > 8 else 0):
            values = values.plus(bellman.best(bellman.residuals(values) / bellman.outflows))
