"""The sets that states and actions come from."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.checks import require, whole_number
from advjax.core.lookup import below, pick, take


class Space:
    """A set of states or actions. Subclasses are frozen dataclasses, and static under `jit`."""

    @property
    def shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    def sample(self, key: jax.Array, dtype: Any = float) -> jax.Array:
        """A uniformly random member. `dtype` is that of real numbers in the run."""
        raise NotImplementedError

    def sample_in(self, x: jax.Array, key: jax.Array, dtype: Any = float) -> jax.Array:
        """A uniformly random one of the actions that state x offers."""
        return self.sample(key, dtype)

    def read(self, members: Any) -> np.ndarray:
        """Members, as a user wrote them, in an array of the right kind."""
        return np.asarray(members, float)


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True, init=False)
class Box(Space):
    """Vectors with `low[i] <= x[i] <= high[i]`. The bounds are static.

    >>> Box([-1, 0], [1, 5]).shape
    (2,)
    """

    low: tuple[float, ...]
    high: tuple[float, ...]

    def __init__(self, low: Any, high: Any) -> None:
        try:
            lows, highs = (np.atleast_1d(np.asarray(bound, float)) for bound in (low, high))
        except (TypeError, ValueError):
            raise TypeError(f"A Box needs fixed numbers; got {low!r} and {high!r}") from None
        if np.ndim(low) == 0 or np.ndim(high) == 0:
            lows, highs = np.broadcast_arrays(lows, highs)
        if lows.ndim != 1 or lows.shape != highs.shape or not lows.size:
            raise ValueError(f"A Box needs two lists of one length; got {low!r} and {high!r}")
        if not (np.isfinite([lows, highs]).all() and (lows < highs).all()):
            raise ValueError(f"A Box needs finite bounds with low < high; got {low!r} and {high!r}")
        object.__setattr__(self, "low", tuple(lows.tolist()))
        object.__setattr__(self, "high", tuple(highs.tolist()))

    @property
    def shape(self) -> tuple[int]:
        return (len(self.low),)

    @property
    def extent(self) -> tuple[float, ...]:
        """The greatest magnitude of each element."""
        return tuple(max(-low, high) for low, high in zip(self.low, self.high, strict=True))

    def sample(self, key: jax.Array, dtype: Any = float) -> jax.Array:
        low, high = self.bounds(dtype)
        return low + (high - low) * jax.random.uniform(key, self.shape, dtype)

    def clip(self, x: jax.Array) -> jax.Array:
        return jnp.clip(x, *self.bounds(x.dtype))

    def to_unit(self, x: jax.Array, dtype: Any) -> jax.Array:
        """x, in units where this box is [−1, 1]."""
        low, high = self.bounds(dtype)
        return (2 * x - (low + high)) / (high - low)

    def from_unit(self, z: jax.Array, dtype: Any) -> jax.Array:
        low, high = self.bounds(dtype)
        return (z * (high - low) + (low + high)) / 2

    def bounds(self, dtype: Any) -> tuple[np.ndarray, np.ndarray]:
        dtype = jnp.result_type(dtype)
        return np.asarray(self.low, dtype), np.asarray(self.high, dtype)


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Discrete(Space):
    """The whole numbers from 0 to `size` − 1."""

    size: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", whole_number("size", self.size, least=1, most=2**31 - 1))

    @property
    def shape(self) -> tuple[()]:
        return ()

    def sample(self, key: jax.Array, dtype: Any = float) -> jax.Array:
        return below(self.size, key)

    def mask(self, x: jax.Array, values: jax.Array) -> jax.Array:
        """`values`, one for each action, with −inf for those that state x lacks."""
        return values

    def read(self, members: Any) -> np.ndarray:
        allowed = f"a whole number from 0 to {self.size - 1}"
        require("Each state", members, lambda x: (x >= 0) & (x < self.size) & (x % 1 == 0), allowed)
        return np.asarray(members, np.int32)


@jax.tree_util.register_pytree_node_class
@dataclasses.dataclass(frozen=True, eq=False)
class Offered(Discrete):
    """Discrete actions, of which state x offers those where `available[x]` is true."""

    available: Any = dataclasses.field(repr=False)

    def sample_in(self, x: jax.Array, key: jax.Array, dtype: Any = float) -> jax.Array:
        return pick(take(self.available, x), key)

    def mask(self, x: jax.Array, values: jax.Array) -> jax.Array:
        return jnp.where(take(self.available, x), values, -jnp.inf)

    def tree_flatten(self) -> tuple[tuple[Any], int]:
        return (self.available,), self.size

    @classmethod
    def tree_unflatten(cls, size: int, leaves: tuple[Any]) -> "Offered":
        return cls(size, *leaves)
