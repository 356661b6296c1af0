"""A finite set of actions that are real numbers."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.spaces import Discrete, Space


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True, init=False)
class Choices(Space):
    """A few numbers, or a few vectors. Dynamics written for a `Box` take them unchanged.

    >>> Choices([-2, 0, 2]).shape
    (1,)
    """

    values: tuple[tuple[float, ...], ...]

    def __init__(self, values: Any) -> None:
        try:
            rows = np.asarray(values, float)
        except (TypeError, ValueError):
            rows = np.empty(0)
        rows = rows[:, None] if rows.ndim == 1 else rows
        if rows.ndim != 2 or not rows.size or not np.isfinite(rows).all():
            raise ValueError(f"Choices needs a list of numbers, or of equal lists; got {values!r}")
        if len(np.unique(rows, axis=0)) < len(rows):
            raise ValueError(f"Choices must differ from each other; got {values!r}")
        object.__setattr__(self, "values", tuple(map(tuple, rows.tolist())))

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def shape(self) -> tuple[int]:
        return (len(self.values[0]),)

    def sample(self, key: jax.Array, dtype: Any = float) -> jax.Array:
        return self.member(Discrete(self.size).sample(key), dtype)

    def member(self, index: jax.Array, dtype: Any) -> jax.Array:
        return jnp.asarray(self.values, dtype)[index]

    def index(self, member: jax.Array) -> jax.Array:
        """The position of the nearest choice."""
        gaps = jnp.abs(jnp.asarray(self.values, member.dtype) - member[None])
        return jnp.argmin(gaps.sum(1)).astype(jnp.int32)
