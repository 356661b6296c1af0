"""Coordinate ascent, which finds the best of several coupled actions within their bounds."""

from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp

Point = list[jax.Array]


def climb(best_along: Callable[[int, Point], Any], start: Iterable[Any], sweeps: int = 8) -> Any:
    """Set each element in turn to `best_along(its axis, the point so far)`. One needs one sweep."""

    def sweep(_: Any, point: Point) -> Point:
        point = list(point)
        for axis in range(len(point)):
            point[axis] = best_along(axis, point)
        return point

    point = list(start)
    point = sweep(0, point) if len(point) == 1 else jax.lax.fori_loop(0, sweeps, sweep, point)
    return jnp.stack(point)
