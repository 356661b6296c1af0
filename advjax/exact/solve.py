"""One entry to every exact solver. Each solver's file registers its kind of environment."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from advjax.core.arrays import cast_reals, is_traced
from advjax.core.checks import real_dtype


@functools.singledispatch
def solve(env: Any, **options: Any) -> Any:
    """The optimal policy and value functions of `env`, as NumPy data.

    >>> import advjax as aj
    >>> round(float(solve(aj.LQR(dt=0, gamma=0.9)).k1), 6)
    0.948706
    """
    known = ", ".join(kind.__name__ for kind in solve.registry if kind is not object)
    raise TypeError(f"solve knows the optimum of these environments: {known}; got {env!r}")


def evaluate(solver: Callable[[Any], Any], env: Any, dtype: Any) -> Any:
    """A pure solver's answer in NumPy. Under `jit`, `vmap` or `grad` it is traced instead."""
    if is_traced(env):
        return solver(env)
    with jax.enable_x64(), jax.ensure_compile_time_eval():
        solution = jax.jit(solver)(cast_reals(env, real_dtype(dtype)))
    return jax.tree.map(lambda leaf: np.asarray(leaf)[()], solution)
