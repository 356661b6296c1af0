"""What a learning rule must provide."""

from typing import TYPE_CHECKING, ClassVar

import jax

from advjax.core.arrays import Real, Tree
from advjax.core.component import Component, is_built_in
from advjax.core.protocols.environment import Environment
from advjax.core.transition import Transition

if TYPE_CHECKING:
    from advjax.core.protocols.experience import Experience


class Learner(Component):
    """A learning rule. Its fields are settings; what it has learned is a separate `state`."""

    default_dtype: ClassVar[str] = "float64"

    def check(self, env: Environment) -> None:
        """Raise if this rule cannot learn `env`."""

    def fed_by(self, experience: "Experience", env: Environment) -> "Experience":
        """`experience`, wrapped if need be so that it gives what `update` takes."""
        if is_built_in(type(self).update) and hasattr(experience, "batch_size"):
            raise TypeError(
                f"{type(self).__name__} takes one transition at a time, and "
                f"{type(experience).__name__} gives batches, which are for the deep learners"
            )
        return experience

    def prepare(self, env: Environment) -> "Learner":
        """This learner, with whatever depends on the problem filled in: spaces, default rates."""
        return self

    def init(self, key: jax.Array) -> Tree:
        raise NotImplementedError(f"{type(self).__name__} must define init(key)")

    def update(self, state: Tree, transition: Transition, key: jax.Array) -> Tree:
        raise NotImplementedError(
            f"{type(self).__name__} must define update(state, transition, key)"
        )

    def act(self, state: Tree, x: jax.Array) -> jax.Array:
        """The greedy action in x."""
        raise NotImplementedError(f"{type(self).__name__} must define act(state, x)")

    def preferences(self, state: Tree, x: jax.Array, dt: Real = 1) -> jax.Array | None:
        """A score for every action in x, if they can be listed; −inf for those that x lacks.

        Where scores are returns, they are divided by `dt`, so that their gaps are advantages.
        """
        return None

    def state_value(self, state: Tree, x: jax.Array) -> jax.Array | None:
        """The estimate of V*(x), if the rule has one."""
        return None

    def gain(self, state: Tree) -> jax.Array | None:
        """K, if the policy is u = −K·x."""
        return None

    def parameters(self, state: Tree) -> Tree:
        """The part of `state` whose growth means divergence."""
        return state
