"""Fixed samples of a space, from which scales are read and trials start."""

from typing import Any

import numpy as np

from advjax.core.choices import Choices
from advjax.core.spaces import Box

PROBES = 512


def spread(space: Any, dtype: Any, count: int = PROBES, seed: int = 0) -> Any:
    """Fixed members that cover `space` evenly along each axis: a Latin hypercube.

    NumPy draws them, since JAX's generator would add a second to each compilation.
    """
    shape = (count, *space.shape) if isinstance(space, Box) else count
    parts = (np.random.default_rng(seed).random(shape).argsort(0) + 0.5) / count
    if isinstance(space, Box):
        return (space.low + np.subtract(space.high, space.low) * parts).astype(dtype)
    index = (parts * space.size).astype(np.int32)
    return np.asarray(space.values, dtype)[index] if isinstance(space, Choices) else index
