"""Advantage learning."""

from typing import Any

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real, Tree
from advjax.core.checks import require_positive
from advjax.core.protocols import Environment, Function, Learner
from advjax.core.rates import require_rate, scaled, varies
from advjax.core.time import observed_advantage
from advjax.core.transition import Transition
from advjax.functions import slopes
from advjax.functions.defaults import default_function, require_functions
from advjax.functions.search import Search
from advjax.learners.scheduled import with_schedules

_SECONDS = 0.2
"""The default k, for a smooth function at short steps."""


class AdvantageLearning(Learner):
    """Harmon and Baird's rule, which stores the one function F = V + k·A and needs no normalising.

        F(x, u) ←α max F(x) + k·(R + γ^dt·max F(x′) − max F(x))/dt

    With k = dt this is Q-learning. With k fixed, the gaps between actions outlast any dt, even 0.

    Args:
        alpha: the rate α: a number, an optax schedule or a `RobbinsMonro` gain. V moves at
            α·k/dt in a table, so keep that at most 1. The default is stable for `function`.
        k: in seconds. The default is 0.2, or dt if that is longer.
        function: the representation of F. The default suits the environment.
    """

    alpha: Real = None
    k: Real = None
    function: Any = None

    def validate(self) -> None:
        require_functions(self)
        require_rate("alpha", self.alpha, require_positive)
        if self.k is not None:
            require_positive("k", self.k)

    def check(self, env: Environment) -> None:
        slopes.require_slope(self.function or default_function(env), env)

    def prepare(self, env: Environment) -> Learner:
        k = jnp.maximum(_SECONDS, env.dt) if self.k is None else self.k
        # F has the scale that Q would have if steps lasted k.
        like = env.replace(dt=k) if hasattr(env, "scales") else env
        function = (self.function or default_function(env)).adapt(like, as_q=True)
        function, alpha = function.prepare(env.states, env.actions), self.alpha
        if alpha is None:
            alpha = _default_alpha(function, env, k)
        return with_schedules(self.replace(alpha=alpha, k=k, function=function), env, alpha="pair")

    @property
    def value_function(self) -> Function:
        return _Maximum(self.function, states=self.function.states)

    def init(self, key: jax.Array) -> Tree:
        return self.function.init(jax.random.split(key)[0])  # as QLearning does

    def update(self, state: Tree, transition: Transition, key: jax.Array) -> Tree:
        F, V, x, u = self.function, self.value_function, transition.state, transition.action
        target = V(state, x) + self.k * observed_advantage(V, state, transition)
        return F.nudge(state, x, u, by=self.alpha * (target - F(state, x, u)))

    def act(self, state: Tree, x: jax.Array) -> jax.Array:
        return self.function.greedy(state, x)

    def preferences(self, state: Tree, x: jax.Array, dt: Real = 1) -> jax.Array | None:
        values = self.function.action_values(state, x)
        return None if values is None else values / self.k

    def state_value(self, state: Tree, x: jax.Array) -> jax.Array:
        return self.function.maximum(state, x)

    def gain(self, state: Tree) -> jax.Array | None:
        return self.function.gain(state)


class _Maximum(Function):
    """V(x) = max F(x)."""

    function: Any

    @property
    def is_piecewise_constant(self) -> bool:
        return self.function.is_piecewise_constant

    def __call__(self, weights: Tree, x: jax.Array, u: Any = None) -> jax.Array:
        return self.function.maximum(weights, x)

    def difference_quotient(self, weights: Tree, transition: Transition) -> jax.Array:
        inner = self.function.function if isinstance(self.function, Search) else self.function
        return slopes.difference_quotient(self, weights, transition, like=inner)


def _default_alpha(function: Function, env: Environment, k: Real) -> Any:
    """F's level moves as V does under advantage updating with β = α·k."""
    rates = function.default_rates(env.dt)
    if varies(rates["beta"]):
        return scaled(rates["beta"], 1 / jnp.maximum(k, env.dt))
    return jnp.minimum(rates["alpha"], rates["beta"] / k)
