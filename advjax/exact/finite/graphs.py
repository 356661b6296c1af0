"""Questions about which states lead to which."""

from typing import Any

import numpy as np

from advjax.exact.finite.bellman import Bellman


def state_graph(bellman: Bellman, rows: np.ndarray) -> Any:
    """An edge wherever one of the rows in the mask `rows` can jump."""
    from scipy import sparse

    jumps = bellman.jumps if rows.all() else sparse.diags_array(rows * 1.0) @ bellman.jumps
    edges = np.searchsorted(bellman.owners, np.arange(bellman.states + 1))
    graph = sparse.csr_array(
        (jumps.data, jumps.indices, jumps.indptr[edges]), (bellman.states,) * 2
    )
    return graph.copy()


def components(graph: Any) -> np.ndarray:
    from scipy.sparse.csgraph import connected_components

    graph.sum_duplicates()  # SciPy's search can loop for ever on a repeated edge.
    return connected_components(graph, connection="strong")[1]


def distances(graph: Any, sources: np.ndarray) -> np.ndarray:
    """The fewest edges from any state in the mask `sources`; inf where there is no path."""
    from scipy.sparse.csgraph import dijkstra

    if sources.all() or not sources.any():
        return np.where(sources, 0, np.inf)
    return dijkstra(graph, indices=np.flatnonzero(sources), unweighted=True, min_only=True)


def leaves(bellman: Bellman, labels: np.ndarray) -> np.ndarray:
    """By row, whether it can end the episode, or jump to a state with another label."""
    jumps, result = bellman.jumps.tocoo(), bellman.leaks > 0
    result[jumps.row[labels[jumps.col] != labels[bellman.owners[jumps.row]]]] = True
    return result


def closed_classes(chain: Bellman) -> np.ndarray:
    """For each state of an undiscounted chain, a label of its recurrent class, or −1 if none."""
    labels = components(chain.jumps.copy())
    return np.where(np.isin(labels, labels[leaves(chain, labels)]), -1, labels)


def best_rows(bellman: Bellman, scores: np.ndarray) -> np.ndarray:
    """Each state's first row with the highest score."""
    order = np.lexsort((-scores, bellman.owners))
    return order[np.searchsorted(bellman.owners, np.arange(bellman.states))]


def route(bellman: Bellman, allowed: np.ndarray, goals: np.ndarray) -> np.ndarray:
    """For each state, a row that leads on to one of the rows `goals`, or −1 if none does."""
    has_goal = np.bincount(bellman.owners, goals, bellman.states) > 0
    steps = distances(state_graph(bellman, allowed).T, has_goal)
    jumps = bellman.jumps.tocoo()
    is_closer = steps[jumps.col] < steps[bellman.owners[jumps.row]]
    progress = np.bincount(jumps.row, jumps.data * is_closer, len(allowed))
    scores = np.where(goals, 2 + bellman.leaks, np.where(allowed, progress, -1))
    return np.where(np.isfinite(steps), best_rows(bellman, scores), -1)
