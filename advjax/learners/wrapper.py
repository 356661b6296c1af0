"""Learners that are built around another."""

from typing import Any

import jax

from advjax.core.arrays import Real, Tree
from advjax.core.protocols import Learner


class Wrapper(Learner):
    """Acts as `rule` does. Its state is a named tuple whose `weights` are the rule's state."""

    rule: Any

    def act(self, state: Tree, x: jax.Array) -> jax.Array:
        return self.rule.act(state.weights, x)

    def preferences(self, state: Tree, x: jax.Array, dt: Real = 1) -> jax.Array | None:
        return self.rule.preferences(state.weights, x, dt)

    def state_value(self, state: Tree, x: jax.Array) -> jax.Array | None:
        return self.rule.state_value(state.weights, x)

    def gain(self, state: Tree) -> jax.Array | None:
        return self.rule.gain(state.weights)

    def parameters(self, state: Tree) -> Tree:
        return self.rule.parameters(state.weights)
