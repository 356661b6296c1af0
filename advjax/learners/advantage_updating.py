"""Advantage updating."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real, Tree
from advjax.core.checks import require_non_negative, require_positive, whole_number
from advjax.core.loops import repeat
from advjax.core.protocols import Environment, Learner
from advjax.core.time import observed_advantage
from advjax.core.transition import Transition
from advjax.functions.defaults import default_function


class Weights(NamedTuple):
    advantage: Tree
    value: Tree


class AdvantageUpdating(Learner):
    """Learns V and A, at any dt including 0 (equations 21 to 24).

        A(x, u) ←α Amax(x) + (R + γ^dt·V(x′) − V(x))/dt
        V(x)    ←β V(x) + (Amax_new(x) − Amax_old(x))/α
        A(x, u) ←ω A(x, u) − Amax(x)        at a fresh, uniformly random x and u

    Args:
        alpha, beta, omega: the rates α, β and ω. The defaults are stable for `function`.
        normalisations: how many times the third update runs in each step.
        function: the representation of A. The default suits the environment.
        value_function: the representation of V; by default, of the same kind as A's.
    """

    alpha: Real = None
    beta: Real = None
    omega: Real = None
    normalisations: int = 1
    function: Any = None
    value_function: Any = None

    def validate(self) -> None:
        if self.alpha is not None:
            require_positive("alpha", self.alpha)
        for name in ("beta", "omega"):
            if getattr(self, name) is not None:
                require_non_negative(name, getattr(self, name))
        whole_number("normalisations", self.normalisations)

    def prepare(self, env: Environment) -> Self:
        function = self.function or default_function(env)
        advantage = function.adapt(env).prepare(env.states, env.actions)
        value = (self.value_function or function).adapt(env).prepare(env.states)
        unset = [name for name in ("alpha", "beta", "omega") if getattr(self, name) is None]
        rates = {name: advantage.default_rates(env.dt)[name] for name in unset}
        return self.replace(function=advantage, value_function=value, **rates)

    def init(self, key: jax.Array) -> Weights:
        advantage_key, value_key = jax.random.split(key)
        return Weights(self.function.init(advantage_key), self.value_function.init(value_key))

    def update(self, state: Weights, transition: Transition, key: jax.Array) -> Weights:
        A, V = self.function, self.value_function
        (a, v), x, u = state, transition.state, transition.action
        old_maximum = A.maximum(a, x)
        target = old_maximum + observed_advantage(V, v, transition)
        a = A.nudge(a, x, u, by=self.alpha * (target - A(a, x, u)))
        v = V.nudge(v, x, by=self.beta / self.alpha * (A.maximum(a, x) - old_maximum))
        return Weights(repeat(self.normalisations, self.normalise, a, key), v)

    def normalise(self, a: Tree, key: jax.Array) -> Tree:
        """Equation 23, which needs no experience and leaves V alone."""
        A, dtype = self.function, jnp.result_type(*jax.tree.leaves(a))
        state_key, action_key = jax.random.split(key)
        x, u = A.states.sample(state_key, dtype), A.actions.sample(action_key, dtype)
        return A.shift(a, x, u, by=-self.omega * A.maximum(a, x))

    def act(self, state: Weights, x: jax.Array) -> jax.Array:
        return self.function.greedy(state.advantage, x)

    def gain(self, state: Weights) -> jax.Array | None:
        return self.function.gain(state.advantage)
