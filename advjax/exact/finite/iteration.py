"""Value iteration (equation 11)."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.checks import require, whole_number
from advjax.core.lookup import add, take
from advjax.envs.finite import FiniteMDP
from advjax.exact.finite.bellman import Bellman, Values


def value_iteration(
    mdp: FiniteMDP, sweeps: int, *, order: Any = None, initial: Any = 0.0
) -> np.ndarray:
    """V after `sweeps` sweeps of V(x) ← max over u of R(x, u) + γ^dt · ΣP(u, x, x′)·V(x′).

    Args:
        order: by default a sweep is synchronous. Given a list of states, it is asynchronous: it
            updates those in turn, each from the newest values.
        initial: V at the start: one number, or one for each state.

    >>> corridor = FiniteMDP.from_grid("S..G", gamma=0.5)
    >>> value_iteration(corridor, 1), value_iteration(corridor, 1, order=[2, 1, 0])
    (array([0., 0., 1., 0.]), array([0.25, 0.5 , 1.  , 0.  ]))
    """
    bellman, sweeps = Bellman.of(mdp), whole_number("sweeps", sweeps)
    require("initial", initial, np.isfinite, "finite")
    if np.shape(initial) not in ((), (bellman.states,)):
        raise ValueError(
            f"initial must be one number, or {bellman.states}; got shape {np.shape(initial)}"
        )
    sweep = sweeper(bellman, None if order is None else mdp.states.read(order).ravel())
    values = Values(0.0, np.zeros(bellman.states) + np.asarray(initial, float))
    for _ in range(sweeps):
        values = sweep(values)
    return values.total


def sweeper(bellman: Bellman, order: np.ndarray | None) -> Callable[[Values], Values]:
    if order is None:
        return lambda values: values.plus(bellman.best(bellman.residuals(values)))
    jumps = bellman.jumps
    width = max(1, int(np.diff(jumps.indptr).max()))
    with jax.enable_x64():
        rows = (jumps.indptr[:-1], jumps.indptr[1:], bellman.rewards, bellman.leaks)
        entries = [np.pad(part, (0, width)) for part in (jumps.indices, jumps.data)]
        arrays = jax.device_put((order, list(map(bellman.by_state, rows)), entries))

    def sweep(values: Values) -> Values:
        with jax.enable_x64():
            relative = np.asarray(_in_turn(*values, *arrays, width=width))
        return Values(values.level, relative).plus(np.zeros(()))

    return sweep


@jax.jit(static_argnames="width")
def _in_turn(level: Any, relative: Any, order: Any, rows: Any, entries: Any, width: int) -> Any:
    def back_up(relative: jax.Array, x: jax.Array) -> tuple[jax.Array, None]:
        first, end, rewards, leaks = (take(part, x) for part in rows)
        slots, here = first[:, None] + jnp.arange(width)[None], take(relative, x)
        successors, weights = (part[slots] for part in entries)
        gains = jnp.where(slots < end[:, None], weights * (relative[successors] - here), 0)
        residuals = rewards - leaks * (level + here) + gains.sum(1)
        return add(relative, x, amount=residuals.max()), None

    return jax.lax.scan(back_up, relative, order)[0]
