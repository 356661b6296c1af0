"""Learning a value and a change in value."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real
from advjax.core.checks import require_positive
from advjax.core.protocols import Environment, Learner
from advjax.core.rates import RobbinsMonro, require_rate
from advjax.core.time import observed_advantage
from advjax.core.transition import Transition
from advjax.functions.defaults import require_functions
from advjax.functions.table import Table, require_finite
from advjax.learners.scheduled import with_schedules


class Changes(NamedTuple):
    change: jax.Array
    value: jax.Array


class ChangeInValue(Learner):
    """Equations 14 and 15, in the form of Table 1. It need not converge: see Figure 2.

        ΔV(x, u) ←α (R + γ^dt·V(x′) − V(x))/dt
        V(x)     ←β R + γ^dt·V(x′)                if ΔV(x, u) is now the greatest in x

    Args:
        alpha, beta: the rates α and β: numbers, optax schedules or `RobbinsMonro` gains.
        function, value_function: the `Table` for ΔV, and that for V.
    """

    alpha: Real = None
    beta: Real = None
    function: Any = None
    value_function: Any = None

    def validate(self) -> None:
        require_functions(self)
        require_rate("alpha", self.alpha, require_positive)
        require_rate("beta", self.beta)

    def check(self, env: Environment) -> None:
        require_finite(self, env)

    def prepare(self, env: Environment) -> Learner:
        self.check(env)
        rule = self.replace(
            alpha=RobbinsMonro() if self.alpha is None else self.alpha,
            beta=RobbinsMonro() if self.beta is None else self.beta,
            function=(self.function or Table()).prepare(env.states, env.actions),
            value_function=(self.value_function or Table()).prepare(env.states),
        )
        return with_schedules(rule, env, alpha="pair", beta="state")

    def init(self, key: jax.Array) -> Changes:
        return Changes(self.function.init(key), self.value_function.init(key))

    def update(self, state: Changes, transition: Transition, key: jax.Array) -> Changes:
        D, V = self.function, self.value_function
        (d, v), x, u = state, transition.state, transition.action
        change = observed_advantage(V, v, transition)
        d = D.nudge(d, x, u, by=self.alpha * (change - D(d, x, u)))
        is_policy = D(d, x, u) >= D.maximum(d, x)
        v = V.nudge(v, x, by=jnp.where(is_policy, self.beta * transition.dt * change, 0))
        return Changes(d, v)

    def act(self, state: Changes, x: jax.Array) -> jax.Array:
        return self.function.greedy(state.change, x)

    def preferences(self, state: Changes, x: jax.Array, dt: Real = 1) -> jax.Array:
        return self.function.action_values(state.change, x)

    def state_value(self, state: Changes, x: jax.Array) -> jax.Array:
        return self.value_function(state.value, x)
