"""One entry to every exact solver. Each solver's file registers its kind of environment."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from advjax.core.arrays import cast_reals, is_traced
from advjax.core.checks import real_dtype, unknown

_BRISK = {"xla_backend_optimization_level": 0}
"""Compiling takes far longer than solving, whose heavy work is in libraries."""


@functools.singledispatch
def solver(env: Any, **options: Any) -> Any:
    known = ", ".join(kind.__name__ for kind in solver.registry if kind is not object)
    hint = " Read it with FiniteMDP.from_gymnasium." if hasattr(env, "unwrapped") else ""
    raise TypeError(f"solve knows the optimum of these environments: {known}; got {env!r}.{hint}")


def solve(env: Any, **options: Any) -> Any:
    """The optimal policy and value functions of `env`, as NumPy data.

    Args:
        dtype: for an `LQR` or a `LinearQuadratic`: "float64" or "float32".
        tol: for a `FiniteMDP`: the most error in any value. A miss raises. By default it is 1e-8,
            or as near to that as float64 can certify.
        method: "auto" is the fastest. "synchronous" and "asynchronous" are value iteration.
        max_iterations: the most that the method may take.

    >>> import advjax as aj
    >>> round(float(solve(aj.LQR(dt=0, gamma=0.9)).k1), 6)
    0.948706
    """
    chosen = solver.dispatch(type(env))
    if known := inspect.getfullargspec(chosen).kwonlyargs:
        for name in options.keys() - known:
            raise TypeError(*unknown(f"{type(env).__name__} option", name, known).args)
    return chosen(env, **options)


def evaluate(answer: Callable[[Any], Any], env: Any, dtype: Any) -> Any:
    """A pure solver's answer in NumPy. Under `jit`, `vmap` or `grad` it is traced instead."""
    if is_traced(env):
        return answer(env)
    with jax.enable_x64(), jax.ensure_compile_time_eval():
        solution = jax.jit(answer, compiler_options=_BRISK)(cast_reals(env, real_dtype(dtype)))
    return jax.tree.map(lambda leaf: np.asarray(leaf)[()], solution)
