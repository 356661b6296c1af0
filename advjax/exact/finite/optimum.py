"""What the metrics of a run need to know about a finite MDP's optimum."""

import weakref
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import cast_reals, is_traced
from advjax.envs.finite import FiniteMDP
from advjax.exact.finite import graphs, regret
from advjax.exact.finite.bellman import Bellman, loss
from advjax.exact.finite.solution import DEFAULT_TOLERANCE, solve_finite

_MOVES_PER_STATE = 4
_SOLVED: weakref.WeakKeyDictionary[FiniteMDP, "Optimum"] = weakref.WeakKeyDictionary()


class Optimum(NamedTuple):
    values: Any
    is_optimal: Any
    """[state, action]."""
    weights: Any
    """Equal over the states in which an episode can come to act, and 0 elsewhere."""
    scale: Any
    """The size that values and advantages can reach while they are learned."""
    scorer: Any
    """It has a method `regret(policy)`; None where the MDP is too large for that."""


def optimum_of(mdp: FiniteMDP) -> Optimum:
    if is_traced(mdp):
        return _called_back(mdp)
    if mdp not in _SOLVED:
        _SOLVED[mdp] = _worked_out(mdp, regret.scorer)
    return _SOLVED[mdp]


def time_limit(mdp: FiniteMDP) -> Any:
    """Seconds after which to restart, if a trajectory could otherwise be trapped; or None."""
    bellman, start = Bellman.of(mdp, discounted=False), mdp.start
    offered = bellman.rewards > -np.inf
    graph, reached = graphs.state_graph(bellman, offered), _reachable(bellman, start)
    can_end = bellman.best(offered & (bellman.leaks > 0))
    if np.isfinite(graphs.distances(graph.T, can_end)[reached]).all():
        return None
    if np.ptp(graphs.components(graph)[reached]) == 0:
        return None
    moving = bellman.outflows[offered & (bellman.outflows > 0)]
    steps_for_a_move = 1 / moving.mean() if len(moving) else 1
    return mdp.dt * float(np.ceil(_MOVES_PER_STATE * reached.sum() * steps_for_a_move))


def _reachable(bellman: Bellman, start: np.ndarray) -> np.ndarray:
    graph = graphs.state_graph(bellman, bellman.rewards > -np.inf)
    return np.isfinite(graphs.distances(graph, start > 0))


def _worked_out(mdp: FiniteMDP, make_scorer: Any) -> Optimum:
    bellman, dt, start = Bellman.of(mdp), float(mdp.dt), mdp.start
    reward = np.abs(bellman.rewards[bellman.rewards > -np.inf]).max()
    solution = solve_finite(mdp, bellman, DEFAULT_TOLERANCE * min(1, reward) / 100)
    values, gaps = solution.values, -dt * solution.advantages
    is_optimal = gaps <= 2 * solution.error_bound * bellman.by_state(bellman.outflows)
    gaps = np.where(is_optimal | np.isinf(gaps), 0, gaps)
    reached = _reachable(bellman, start)
    horizon = 1 / loss(mdp) if loss(mdp) else bellman.states
    most_earned = np.nanmax(np.abs(mdp.model.rewards)) * horizon
    scale = max(1, np.abs(values).max(), most_earned) / min(1, dt)
    scorer = make_scorer(bellman, gaps, values, start, reached)
    return Optimum(values, is_optimal, reached / reached.sum(), np.float64(scale), scorer)


def _called_back(mdp: FiniteMDP) -> Optimum:
    """The optimum of an MDP whose numbers are known only when the compiled code runs."""
    dtype, width = mdp.dtype, mdp.most_outcomes
    pairs = mdp.model.available.shape

    def on_host(mdp: FiniteMDP) -> Optimum:
        def sweeps(bellman: Bellman, gaps: Any, _: Any, start: Any, __: Any) -> Any:
            return regret.Sweeps.of(bellman, gaps, start, width)

        return cast_reals(_worked_out(jax.tree.map(np.asarray, mdp), sweeps), dtype)

    def real(*shape: int) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct(shape, dtype)

    successors, by_state = jax.ShapeDtypeStruct((*pairs, width), jnp.int32), real(pairs[0])
    scorer = regret.Sweeps(successors, real(*pairs, width), real(*pairs), real(*pairs), by_state)
    shapes = Optimum(by_state, jax.ShapeDtypeStruct(pairs, bool), by_state, real(), scorer)
    return jax.pure_callback(on_host, shapes, jax.lax.stop_gradient(mdp), vmap_method="sequential")
