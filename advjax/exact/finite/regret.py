"""The exact regret of a policy, in a form that compiles, so that a whole population is scored.

The shortfall D = V* − V^π solves D = gap + γ^dt·P·D, where a gap is V* − Q*. No term is negative,
so nothing cancels, and an optimal policy scores exactly 0.
"""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.lookup import IN_RANGE, take
from advjax.exact.finite.bellman import Bellman
from advjax.exact.finite.graphs import state_graph

_MOST_ELIMINATION = 2**25  # operations for one policy
_MOST_SWEEP = 2**16
_TYPICAL_SWEEPS = 1000
_MOST_SWEEPS = 100_000


def scorer(bellman: Bellman, gaps: Any, values: Any, start: Any, reached: Any) -> Any:
    """The cheaper way to score policies, or None if both would cost more than learning does."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    states, width = np.flatnonzero(reached), max(1, np.diff(bellman.jumps.indptr).max())
    if len(states) > _MOST_SWEEP:
        return None
    graph = state_graph(bellman, bellman.rewards > -np.inf)[states][:, states]
    order = reverse_cuthill_mckee((graph + graph.T).tocsr(), symmetric_mode=True)
    edges = graph[order][:, order].tocoo()
    reach = max(1, int(np.abs(edges.row - edges.col).max(initial=0)))
    work, sweep = 2 * (len(states) + reach) * reach**2, bellman.states * width
    # Sweeps cannot tell a long episode from an endless one, so prefer elimination at γ = 1.
    is_cheaper = work <= _TYPICAL_SWEEPS * sweep or not bellman.leaks.all()
    if work <= _MOST_ELIMINATION and is_cheaper:
        return Elimination.of(bellman, gaps, values, start, states[order], reach)
    return Sweeps.of(bellman, gaps, start, width) if sweep <= _MOST_SWEEP else None


class Elimination(NamedTuple):
    """Removes the states one by one, in an order that keeps every jump short."""

    states: Any
    rows: Any
    """[position, action, _]: the jumps to nearby positions, and then the leak and the gap."""
    values: Any
    start: Any

    @classmethod
    def of(
        cls, bellman: Bellman, gaps: Any, values: Any, start: Any, states: Any, reach: int
    ) -> Self:
        chosen = bellman.by_state(np.arange(len(bellman.owners)))[states]
        jumps = bellman.jumps[chosen.ravel()][:, states].tocoo()
        position, action = np.divmod(jumps.row, chosen.shape[1])
        rows = np.zeros((*chosen.shape, 2 * reach + 3))
        np.add.at(rows, (position, action, jumps.col - position + reach), jumps.data)
        rows[..., -2], rows[..., -1] = bellman.leaks[chosen], gaps[states]
        return cls(states, rows, values[states], start[states])

    def regret(self, policy: jax.Array) -> jax.Array:
        rows = jax.vmap(take)(jnp.asarray(self.rows), policy[self.states])
        reach, dtype = (rows.shape[1] - 3) // 2, rows.dtype
        endless = jnp.finfo(dtype).max ** 0.5  # finite, so that no chance times it is 0

        def eliminate(carry: Any, arriving: Any) -> Any:
            # The window's rows are the start, then the next states; its first column is the next.
            (window, totals), (row, value, start) = carry, arriving
            window = jnp.concatenate([window, row[None, :-2]])
            totals = jnp.concatenate([totals, row[None, -2:]])
            leak, gap = totals[1]
            outflow = leak + window[1, 1:].sum()
            # With no way out, the state is worth 0 if it loses nothing, and else −inf.
            stuck = jnp.stack([1, jnp.where(gap > 0, endless, value)])
            divisor = jnp.where(outflow > 0, outflow, 1)
            ahead = window[1, 1:] / divisor
            sums = jnp.where(outflow > 0, totals[1] / divisor, stuck)
            kept = np.delete(np.arange(reach + 2), 1)
            shares = window[kept, :1].at[0].add(start)
            window = jnp.pad(window[kept, 1:] + shares * ahead[None], ((0, 0), (0, 1)))
            return (window, totals[kept] + shares * sums[None]), None

        # Empty states before the first and after the last fill and drain the window.
        early, late = ((reach, 0),), ((0, reach), (0, 0))
        arrivals = jnp.pad(rows, late), jnp.pad(self.values, early), jnp.pad(self.start, early)
        empty = jnp.zeros((reach + 1, 2 * reach + 1), dtype), jnp.zeros((reach + 1, 2), dtype)
        (_, totals), _ = jax.lax.scan(eliminate, empty, arrivals)
        return jnp.where(totals[0, 1] > endless**0.5, jnp.inf, totals[0, 1])


class Sweeps(NamedTuple):
    """Sums the gaps jump by jump, until bounds on the rest of the sum meet. NaN if they do not."""

    successors: Any
    """[state, action, outcome]."""
    chances: Any
    leaks: Any
    gaps: Any
    start: Any

    @classmethod
    def of(cls, bellman: Bellman, gaps: Any, start: Any, width: int) -> Self:
        jumps, shape = bellman.jumps.tocoo(), (*gaps.shape, width)
        slots = jumps.row, np.arange(jumps.nnz) - bellman.jumps.indptr[jumps.row]
        successors, chances = np.zeros((gaps.size, width), np.int32), np.zeros((gaps.size, width))
        # Half of each jump stays put, so that a periodic chain settles too.
        scale = 0.5 / np.where(bellman.outflows > 0, bellman.outflows, np.nan)
        successors[slots], chances[slots] = jumps.col, jumps.data * scale[jumps.row]
        leaks, gaps = bellman.by_state(bellman.leaks * scale), gaps * bellman.by_state(scale)
        return cls(successors.reshape(shape), chances.reshape(shape), leaks, gaps, start)

    def regret(self, policy: jax.Array) -> jax.Array:
        successors, chances, leaks, gaps = (
            jax.vmap(take)(jnp.asarray(x), policy) for x in self[:4]
        )
        successors, chances = successors.T, chances.T  # Sums over outcomes then run along states.
        tolerance = jnp.finfo(gaps.dtype).eps ** 0.5

        def bounds(terms: list[jax.Array], total: jax.Array) -> tuple[jax.Array, jax.Array]:
            # Later gaps are within these multiples of later leaks, which add up to `alive`.
            gap, leak, alive = terms
            ratio, left = jnp.where(gap > 0, gap / leak, 0), self.start @ alive
            is_blind = (leak == 0) & (alive > 0)
            high = jnp.where(is_blind, jnp.inf, ratio).max()
            return total + left * ratio.min(), total + jnp.where(left > 0, left * high, 0)

        def is_open(carry: Any) -> jax.Array:
            low, high = bounds(*carry[1:])
            return (carry[0] < _MOST_SWEEPS) & (high - low > tolerance * (low + tolerance))

        def sweep(carry: Any) -> Any:
            count, terms, total = carry
            ahead = [x / 2 + (chances * x.at[successors].get(mode=IN_RANGE)).sum(0) for x in terms]
            return count + 1, ahead, total + self.start @ terms[0]

        first = 0, [gaps, leaks, jnp.ones_like(gaps)], jnp.zeros((), gaps.dtype)
        count, terms, total = jax.lax.while_loop(is_open, sweep, first)
        low, high = bounds(terms, total)
        return jnp.where(count < _MOST_SWEEPS, (low + high) / 2, jnp.nan)
