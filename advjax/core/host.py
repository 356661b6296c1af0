"""Numbers that the host needs before a run, from functions that only JAX can evaluate."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from advjax.core.arrays import Tree, cast_reals


@dataclasses.dataclass(frozen=True)
class _Program:
    text: str
    lowered: Any = dataclasses.field(compare=False)


def on_host(function: Callable[[Any], Tree], component: Tree) -> Tree:
    """`function(component)` in float32, as NumPy.

    Compiled code is found by its text, so a user's function that is written out again costs
    nothing, and one whose global variable has changed is never run stale.
    """
    leaves, structure = jax.tree.flatten(cast_reals(component, np.float32))

    def flat(*leaves: Any) -> Tree:
        return function(jax.tree.unflatten(structure, leaves))

    lowered = jax.jit(flat, keep_unused=True).lower(*leaves)
    return jax.tree.map(np.asarray, _compiled(_Program(lowered.as_text(), lowered))(*leaves))


@functools.lru_cache(maxsize=64)
def _compiled(program: _Program) -> Any:
    return program.lowered.compile()
