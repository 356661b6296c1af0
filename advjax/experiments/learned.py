"""What the learners of a run learned, and the policies that follow from it."""

import functools
from typing import Any, NamedTuple

import jax
import numpy as np

from advjax.core.arrays import Tree, cast_reals
from advjax.engine.stages import numerics
from advjax.experiments import paths
from advjax.experiments.encoding import describe, uses_own_code
from advjax.experiments.paths import Path


class Learned(NamedTuple):
    """The final learners of one variant of a sweep."""

    parts: dict[str, Any] | None
    """The first cell's "env" and "learner"; None if they were loaded without the user's code."""
    description: Any
    """The two parts in encoded form: JSON, and the arrays that it names."""
    cells: np.ndarray
    swept: dict[Path, np.ndarray]
    leaves: dict[str, np.ndarray]
    """Each array of the learner's state by its path, as [cells, learners, ...]."""

    def parameters(self) -> Tree:
        """`leaves` in the learner's own structure."""
        parts = self._require_parts()
        with numerics():
            state = jax.eval_shape(parts["learner"].prepare(parts["env"]).init, jax.random.key(0))
        expected = {leaf_name(path): leaf for path, leaf in jax.tree.leaves_with_path(state)}
        if expected.keys() != self.leaves.keys():
            raise ValueError(
                f"This learner's state holds {list(expected)}; the run's held {list(self.leaves)}"
            )
        return jax.tree.unflatten(jax.tree.structure(state), map(self.leaves.get, expected))

    def act(self, states: Any, dtype: Any) -> np.ndarray:
        """Greedy actions, as [cells, learners, batch, ...]."""
        parts = self._require_parts()
        space = parts["env"].states
        grid, states = (
            np.shape(states)[: np.ndim(states) - len(space.shape)],
            as_batch(states, space),
        )
        swept = {path: values for path, values in self.swept.items() if path[0] in parts}
        with numerics():
            arguments = cast_reals((parts, list(swept.values()), states), dtype)
            # A user's code is traced afresh, so that an edited global is never read stale.
            act = jax.jit(
                functools.partial(_act) if uses_own_code(parts) else _act, static_argnums=0
            )
            actions = np.array(act(tuple(swept), *arguments, self.parameters()))
        batch = grid if len(grid) > 1 else (len(states),)
        return actions.reshape(*actions.shape[:2], *batch, *actions.shape[3:])

    def only(self, chosen: np.ndarray, cells: np.ndarray) -> "Learned":
        """The `chosen` cells, at the positions `cells` of a smaller sweep."""
        swept = {path: values[chosen] for path, values in self.swept.items()}
        leaves = {name: leaf[chosen] for name, leaf in self.leaves.items()}
        return self._replace(cells=cells, swept=swept, leaves=leaves)

    def settings(self, of_run: dict[str, Any]) -> dict[str, Any]:
        """The run's settings, with those of this variant's first cell in place of its own."""
        if self.parts is not None:
            others = {k: v for k, v in of_run.items() if k.split(".")[0] not in self.parts}
            of_run = others | describe(self.parts)
        return of_run | {".".join(path): values[0].item() for path, values in self.swept.items()}

    def _require_parts(self) -> dict[str, Any]:
        if self.parts is None:
            raise ValueError(
                "This run used your own classes or functions, which files do not hold. "
                "Restore its policy with aj.load(path, env=..., learner=...)."
            )
        return self.parts


def leaf_name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".") or "weights"


def _act(where: tuple[Path, ...], parts: Any, swept: Any, states: Any, parameters: Tree) -> Any:
    def in_cell(values: Any, population: Tree) -> Any:
        cell = paths.changed(parts, dict(zip(where, values, strict=True)), validate=False)
        on_states = jax.vmap(cell["learner"].prepare(cell["env"]).act, (None, 0))
        return jax.vmap(on_states, (0, None))(population, states)

    return jax.vmap(in_cell)(swept, parameters)


def as_batch(states: Any, space: Any, name: str = "states") -> np.ndarray:
    """`states` as [batch, ...]. One state, a grid, or a flat list of one-number states will do."""
    batch = space.read(states)
    is_flat = space.shape == (1,) and batch.ndim <= 1
    if not is_flat and batch.shape[batch.ndim - len(space.shape) :] != space.shape:
        wanted = ", ".join(["batch", *map(str, space.shape)])
        raise ValueError(f"{name} must have shape [{wanted}]; got {list(batch.shape)}")
    return batch.reshape(-1, *space.shape)
