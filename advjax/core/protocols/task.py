"""What the engine runs."""

from typing import Any, Protocol

import jax

from advjax.core.arrays import Tree


class Task(Protocol):
    """All that the engine knows of an experiment. A task is a pytree of its settings."""

    def init(self, key: jax.Array) -> Tree: ...

    def step(self, state: Tree, key: jax.Array) -> tuple[Tree, Any]: ...

    def measure(self, state: Tree) -> dict[str, jax.Array]:
        """Named scalars that say how well one learner is doing."""
        ...

    def is_costly(self, metric: str) -> bool:
        """Whether a criterion on `metric` is checked only where curves are recorded."""
        ...

    def diverged(self, state: Tree) -> jax.Array: ...

    def uses_own_code(self) -> bool:
        """Whether any of it is a user's, and so may do something else the next time."""
        ...

    def learned(self, state: Tree) -> Tree:
        """The leaves of `state` that a result keeps."""
        ...
