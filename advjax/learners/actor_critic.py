"""A tabular actor-critic."""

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


class ActorAndCritic(NamedTuple):
    preference: jax.Array
    value: jax.Array


class ActorCritic(Learner):
    """A critic learns the value of the behaviour, and an actor prefers what beats that value.

        δ       = R + γ^dt·V(x′) − V(x)
        V(x)    ← V(x) + β·δ
        H(x, u) ← H(x, u) + α·δ,   kept within ± `limit`

    Its own policy is the softmax of H, which is `Boltzmann()`, its default exploration.

    Args:
        alpha, beta: the actor's and the critic's rates: numbers, optax schedules or
            `RobbinsMonro` gains.
        limit: the bound on preferences. A wider one lets an early favourite shut out the rest.
        function, value_function: the `Table` for H, and that for V.
    """

    alpha: Real = 0.1
    beta: Real = None
    limit: Real = 2.0
    function: Any = None
    value_function: Any = None

    def validate(self) -> None:
        require_functions(self)
        require_rate("alpha", self.alpha)
        require_rate("beta", self.beta)
        require_positive("limit", self.limit)

    def check(self, env: Environment) -> None:
        require_finite(self, env)

    def prepare(self, env: Environment) -> Learner:
        self.check(env)
        rule = self.replace(
            alpha=ActorCritic.alpha if self.alpha is None else self.alpha,
            beta=RobbinsMonro(power=0.6) if self.beta is None else self.beta,
            function=(self.function or Table()).prepare(env.states, env.actions),
            value_function=(self.value_function or Table()).prepare(env.states),
        )
        return with_schedules(rule, env, alpha="state", beta="state")

    def init(self, key: jax.Array) -> ActorAndCritic:
        return ActorAndCritic(self.function.init(key), self.value_function.init(key))

    def update(
        self, state: ActorAndCritic, transition: Transition, key: jax.Array
    ) -> ActorAndCritic:
        H, V = self.function, self.value_function
        (h, v), x, u = state, transition.state, transition.action
        delta, old = transition.dt * observed_advantage(V, v, transition), H(h, x, u)
        step = jnp.clip(self.alpha * delta, -self.limit - old, self.limit - old)
        return ActorAndCritic(H.nudge(h, x, u, by=step), V.nudge(v, x, by=self.beta * delta))

    def act(self, state: ActorAndCritic, x: jax.Array) -> jax.Array:
        return self.function.greedy(state.preference, x)

    def preferences(self, state: ActorAndCritic, x: jax.Array, dt: Real = 1) -> jax.Array:
        return self.function.action_values(state.preference, x)

    def state_value(self, state: ActorAndCritic, x: jax.Array) -> jax.Array:
        return self.value_function(state.value, x)

    def parameters(self, state: ActorAndCritic) -> jax.Array:
        return state.value
