"""Functions made of a model of the state and a head for the action."""

import dataclasses
from typing import Any, Self

import jax

from advjax.core.arrays import Tree
from advjax.core.protocols import Environment, Function
from advjax.core.spaces import Box
from advjax.functions.heads import DiscreteHead, QuadraticHead


class Network(Function):
    """A subclass gives `init` and `outputs`, for a model from a state to `size` numbers.

    Args:
        head: what the outputs mean. By default there is one for each discrete action, and they
            make a quadratic in a box of actions. A value function has no head.
    """

    head: Any = dataclasses.field(default=None, kw_only=True)

    def outputs(self, weights: Tree, x: jax.Array) -> jax.Array:
        raise NotImplementedError

    @property
    def size(self) -> int:
        return 1 if self.actions is None else self.head.size(self.actions)

    def adapt(self, env: Environment, *, as_q: bool = False) -> Self:
        return self.replace(head=self.head.for_q()) if as_q and self.head else self

    def prepare(self, states: Any, actions: Any = None) -> Self:
        if not isinstance(states, Box):
            raise TypeError(f"{type(self).__name__} needs states in a Box; got {states!r}")
        head = self.head or (QuadraticHead() if isinstance(actions, Box) else DiscreteHead())
        return self.replace(states=states, actions=actions, head=head)

    def __call__(self, weights: Tree, x: jax.Array, u: Any = None) -> jax.Array:
        outputs = self.outputs(weights, x)
        return outputs[0] if u is None else self.head.value(outputs, self.actions, u)

    def greedy(self, weights: Tree, x: jax.Array) -> jax.Array:
        return self.head.greedy(self.outputs(weights, x), self.actions)

    def maximum(self, weights: Tree, x: jax.Array) -> jax.Array:
        # At a maximum, moving the action changes nothing, so no gradient need pass through it.
        return self(weights, x, jax.lax.stop_gradient(self.greedy(weights, x)))
