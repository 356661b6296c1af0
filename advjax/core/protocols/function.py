"""What a representation of V, Q or A must provide."""

import dataclasses
from typing import Any, Self

import jax

from advjax.core.arrays import Real, Tree
from advjax.core.component import Component
from advjax.core.protocols.environment import Environment
from advjax.core.transition import Transition


class Function(Component):
    """A way to represent V(x), or with actions Q(x, u) or A(x, u). Its weights are kept apart."""

    states: Any = dataclasses.field(default=None, kw_only=True, repr=False)
    actions: Any = dataclasses.field(default=None, kw_only=True, repr=False)

    @property
    def is_piecewise_constant(self) -> bool:
        """Whether this has no slope in x, so that as V it needs dt > 0."""
        return False

    def adapt(self, env: Environment, *, as_q: bool = False) -> Self:
        """This representation, with any defaults that depend on more than the spaces filled in."""
        return self

    def prepare(self, states: Any, actions: Any = None) -> Self:
        """This representation over the given spaces; without `actions` it is a value function."""
        return self.replace(states=states, actions=actions)

    def init(self, key: jax.Array) -> Tree:
        raise NotImplementedError

    def __call__(self, weights: Tree, x: jax.Array, u: Any = None) -> jax.Array:
        raise NotImplementedError

    def greedy(self, weights: Tree, x: jax.Array) -> jax.Array:
        """The action with the highest value in state x."""
        raise NotImplementedError

    def maximum(self, weights: Tree, x: jax.Array) -> jax.Array:
        return self(weights, x, self.greedy(weights, x))

    def action_values(self, weights: Tree, x: jax.Array) -> jax.Array | None:
        """The value of every action in x, if they can be listed; −inf for those that x lacks."""
        return None

    def gain(self, weights: Tree) -> jax.Array | None:
        """K, if the greedy policy is u = −K·x wherever the actions' bounds allow."""
        return None

    def nudge(self, weights: Tree, x: jax.Array, u: Any = None, *, by: Real) -> Tree:
        """The paper's arrow: f ←α target is `nudge(..., by=α·(target − f))`, a gradient step."""
        gradient = jax.grad(self)(weights, x, u)
        return self.constrain(jax.tree.map(lambda w, dw: w + by * dw, weights, gradient))

    def shift(self, weights: Tree, x: jax.Array, u: Any, *, by: Real) -> Tree:
        """A nudge whose size is the same for every action in x, of which u is a random one."""
        return self.nudge(weights, x, u, by=by)

    def constrain(self, weights: Tree) -> Tree:
        """Restore any property that the weights must keep, after they change."""
        return weights

    def difference_quotient(self, weights: Tree, transition: Transition) -> jax.Array:
        """(V(x′) − V(x))/dt, as V's slope at the midpoint. This is exact for a quadratic."""
        midpoint, velocity = transition.midpoint, transition.velocity
        return jax.jvp(lambda x: self(weights, x), (midpoint,), (velocity,))[1]

    def default_rates(self, dt: Real) -> dict[str, Real]:
        """Stable values for Q-learning's `q` and advantage updating's `alpha`, `beta`, `omega`."""
        raise ValueError(f"{type(self).__name__} has no default rates; give the learner its own")
