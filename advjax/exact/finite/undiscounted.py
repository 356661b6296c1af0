"""Optimal values when γ = 1."""

import numpy as np

from advjax.exact.finite import graphs
from advjax.exact.finite.bellman import EPSILON, Bellman, Values
from advjax.exact.finite.discounted import Certified
from advjax.exact.finite.linear import LinearSolver

_ADVICE = "Use a gamma below 1, or average_reward."


def solve_undiscounted(bellman: Bellman) -> tuple[Certified, np.ndarray]:
    """The values and an optimal policy.

    A set of states among which one can wander for ever, for nothing, becomes one node with the
    option to stop. After that, every policy worth having ends.
    """
    idle, nodes = _idle_sets(bellman)
    merged, origins = _merged(bellman, idle, nodes)
    offered = merged.rewards > -np.inf
    rows = graphs.route(merged, offered, offered & (merged.leaks > 0))
    if (rows < 0).any():
        raise ValueError(
            f"At gamma = 1 the values are unbounded or undefined: from state "
            f"{np.argmax(rows[nodes] < 0)}, no policy ever stops the rewards. {_ADVICE}"
        )
    rows, values = _improved(merged, rows, nodes)
    bound = _error_bound(merged, rows, values, nodes)

    chosen = np.zeros(len(idle), bool)
    chosen[origins[rows]] = True
    policy = graphs.route(bellman, idle, chosen) - bellman.rows_of(np.zeros(bellman.states, int))
    return Certified(Values(values.level, values.relative[nodes]), bound), policy


def _idle_sets(bellman: Bellman) -> tuple[np.ndarray, np.ndarray]:
    """The rows that stay within such a set, and each state's node."""
    idle = (bellman.rewards == 0) & (bellman.leaks == 0)
    while True:
        nodes = graphs.components(graphs.state_graph(bellman, idle))
        if not (leaving := idle & graphs.leaves(bellman, nodes)).any():
            return idle, nodes
        idle &= ~leaving


def _merged(bellman: Bellman, idle: np.ndarray, nodes: np.ndarray) -> tuple[Bellman, np.ndarray]:
    """The problem over nodes, in which idle rows stop, and the row that each row came from."""
    from scipy import sparse

    owners, old = nodes[bellman.owners], bellman.jumps.tocoo()
    kept = nodes[old.col] != owners[old.row]
    entries = old.data[kept], (old.row[kept], nodes[old.col[kept]])
    jumps = sparse.csr_array(entries, (len(owners), nodes.max() + 1))
    leaks = np.where(idle, 1, bellman.leaks)
    merged = Bellman(jumps, leaks, bellman.rewards, owners, leaks + jumps.sum(1), bellman.roundings)
    origins = np.argsort(owners, kind="stable")
    return merged.following(origins), origins


def _improved(bellman: Bellman, rows: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, Values]:
    """Policy iteration from a policy that ends. One that does not has found a gainful cycle."""
    solver, seen = LinearSolver(), set()
    while True:
        chain = bellman.following(rows)
        if (is_cycling := graphs.closed_classes(chain)[nodes] >= 0).any():
            raise ValueError(
                f"At gamma = 1 the values are unbounded or undefined: state {is_cycling.argmax()} "
                f"is on an endless cycle whose rewards add up, or cancel. {_ADVICE}"
            )
        values = solver.values(chain)
        residuals = bellman.residuals(values)
        best = graphs.best_rows(bellman, residuals)
        gains = residuals[best] - residuals[rows] > 2 * bellman.rounding(values)
        if not gains.any() or (identity := hash(rows.tobytes())) in seen:
            return rows, values
        seen.add(identity)
        rows = np.where(gains, best, rows)


def _error_bound(bellman: Bellman, rows: np.ndarray, values: Values, nodes: np.ndarray) -> float:
    """Bracket V* by the values under slightly higher and slightly lower rewards.

    No backup raises the first and the policy's backup does not lower the second, by margins
    greater than rounding, so V* lies between them.
    """
    chain, margin = bellman.following(rows), 6 * bellman.rounding(values)
    for _ in range(12):
        _, high = _improved(bellman._replace(rewards=bellman.rewards + margin), rows, nodes)
        low = LinearSolver().values(chain._replace(rewards=chain.rewards - margin))
        is_above = bellman.residuals(high).max() <= -bellman.rounding(high)
        if is_above and chain.residuals(low).min() >= bellman.rounding(low):
            gap = max((high.total - values.total).max(), (values.total - low.total).max())
            return gap + 4 * EPSILON * np.abs(values.total).max()
        margin *= 8
    raise ValueError(f"At gamma = 1, episodes here last too long to solve in float64. {_ADVICE}")
