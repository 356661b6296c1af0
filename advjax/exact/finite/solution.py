"""`solve`, for a finite MDP."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from advjax.core.checks import require_positive, unknown, whole_number
from advjax.core.component import brief
from advjax.envs.finite import FiniteMDP
from advjax.exact.finite.bellman import EPSILON, Bellman, Values, loss
from advjax.exact.finite.discounted import Certified, by_best_means, by_sweeps
from advjax.exact.finite.iteration import sweeper
from advjax.exact.finite.undiscounted import solve_undiscounted
from advjax.exact.solve import solver

DEFAULT_TOLERANCE = 1e-8
_MOST_ITERATIONS = 1_000_000
_METHODS = ("auto", "synchronous", "asynchronous")


class FiniteSolution(NamedTuple):
    values: np.ndarray
    """V*, by state."""
    q: np.ndarray
    """Q* [state, action]; −inf for an action that the state lacks."""
    advantages: np.ndarray
    """A* = (Q* − V*)/dt, in the same form."""
    policy: np.ndarray
    error_bound: float
    """No entry of `values` is further than this from V*, rounding included."""
    iterations: int

    def __repr__(self) -> str:
        shown = (f"{name}={brief(value)}" for name, value in self._asdict().items())
        return f"FiniteSolution({', '.join(shown)})"


@solver.register
def _(
    env: FiniteMDP,
    *,
    tol: float | None = None,
    method: str = "auto",
    max_iterations: int = _MOST_ITERATIONS,
) -> FiniteSolution:
    if tol is not None:
        require_positive("tol", tol)
    if method not in _METHODS:
        raise unknown("method", method, _METHODS)
    most = whole_number("max_iterations", max_iterations, least=1)
    aim = DEFAULT_TOLERANCE if tol is None else tol
    solution = solve_finite(env, Bellman.of(env), aim, method, most)
    is_cut_short = solution.iterations == most
    if not solution.error_bound <= aim and (is_cut_short or tol is not None):
        reason = f"max_iterations is {most}" if is_cut_short else "float64 can certify no better"
        raise ValueError(
            f"solve reached an error bound of {solution.error_bound:.2g}, not tol={aim:g}: {reason}"
        )
    return solution


def solve_finite(
    env: FiniteMDP, bellman: Bellman, aim: float, method: str = "auto", most: int = _MOST_ITERATIONS
) -> FiniteSolution:
    """The optimum within `aim`, or as near as rounding or `most` iterations allow."""
    lost, policy = loss(env), None
    order = np.arange(bellman.states) if method == "asynchronous" else None
    answers: Iterator[Certified]
    if not lost:
        exact, policy = solve_undiscounted(bellman)
        answers = iter([exact]) if method == "auto" else _approaching(exact, bellman, order)
    elif method == "auto":
        answers = by_best_means(bellman, lost)
    else:
        answers = by_sweeps(bellman, lost, None if order is None else sweeper(bellman, order))

    iterations, answer = next(
        (count, answer)
        for count, answer in zip(itertools.count(1), answers)
        if answer.error_bound <= aim or answer.is_final or count == most
    )
    return _solution(env, bellman, answer, policy, iterations)


def _approaching(
    exact: Certified, bellman: Bellman, order: np.ndarray | None
) -> Iterator[Certified]:
    """Value iteration has no bound of its own at γ = 1, so measure it against the exact answer."""
    values, sweep = Values(0.0, np.zeros(bellman.states)), sweeper(bellman, order)
    while True:
        last, values = values.total, sweep(values)
        is_still = np.abs(values.total - last).max() <= EPSILON * np.abs(last).max()
        distance = np.abs(values.total - exact.values.total).max()
        if is_still and distance > 1e-6 * np.abs(last).max():
            raise ValueError('Value iteration has settled on wrong values; use method="auto"')
        yield Certified(values, distance + exact.error_bound, is_still)


def _solution(
    mdp: FiniteMDP, bellman: Bellman, answer: Certified, policy: np.ndarray | None, iterations: int
) -> FiniteSolution:
    values, residuals = answer.values.total, bellman.residuals(answer.values)
    q = values[:, None] + bellman.by_state(residuals)
    advantages = (bellman.by_state(residuals) - bellman.best(residuals)[:, None]) / float(mdp.dt)
    # A state that can only end has its reward as its value, with no error at all.
    only_ends = bellman.best(np.diff(bellman.jumps.indptr) + (bellman.leaks < 1)) == 0
    values[only_ends] = bellman.by_state(bellman.rewards)[only_ends].max(1)
    policy = advantages.argmax(1) if policy is None else policy
    return FiniteSolution(values, q, advantages, policy, float(answer.error_bound), iterations)
