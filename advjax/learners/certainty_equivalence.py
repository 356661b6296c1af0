"""Indirect adaptive control."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real
from advjax.core.checks import require_non_negative, whole_number
from advjax.core.protocols import Environment, Learner
from advjax.core.time import discount
from advjax.core.transition import Transition
from advjax.functions.defaults import require_functions
from advjax.functions.table import Table, require_finite
from advjax.learners.estimated_model import EstimatedModel, require_outcomes, slots_for


class Estimate(NamedTuple):
    q: jax.Array
    model: EstimatedModel


class CertaintyEquivalence(Learner):
    """Estimates the model by counting, and acts as is best if that estimate is true.

    After every transition it runs value iteration on the whole estimate, from its last answer:

        Q(x, u) ← R̂(x, u) + γ^dt · Σ P̂(u, x, x′) · max Q(x′, ·)

    Args:
        sweeps: the most sweeps after one transition. Unfinished work carries over to the next.
        tol: sweeping stops once no value changes by more than this fraction of the largest.
        outcomes: how many outcomes of an action the model keeps; by default, all.
        function: the `Table` for Q. An action keeps its `initial` value until it is tried, so a
            high one makes the controller explore.
    """

    sweeps: int = 20
    tol: Real = 1e-4
    outcomes: int | None = None
    function: Any = None

    def validate(self) -> None:
        require_functions(self, Table)
        whole_number("sweeps", self.sweeps, least=1)
        require_non_negative("tol", self.tol)
        require_outcomes(self.outcomes)

    def check(self, env: Environment) -> None:
        require_finite(self, env)

    def prepare(self, env: Environment) -> Self:
        self.check(env)
        function = (self.function or Table()).prepare(env.states, env.actions)
        return self.replace(function=function, outcomes=slots_for(self.outcomes, env))

    def init(self, key: jax.Array) -> Estimate:
        states, actions = self.function.shape
        model = EstimatedModel.empty(states, actions, self.outcomes or 0)
        return Estimate(self.function.init(key), model)

    def update(self, state: Estimate, transition: Transition, key: jax.Array) -> Estimate:
        model, g = state.model.observe(transition), discount(transition.gamma, transition.dt)
        states = jnp.arange(len(state.q))

        def values_of(q: jax.Array) -> jax.Array:
            return jax.vmap(self.function.actions.mask)(states, q).max(1)

        def sweep(carry: Any) -> Any:
            done, _, values, _ = carry
            q = model.backup(values, g, transition.dt, untried=state.q).astype(state.q.dtype)
            new = values_of(q)
            is_moving = jnp.abs(new - values).max() > self.tol * jnp.abs(new).max()
            return done + 1, is_moving, new, q

        first = 0, True, values_of(state.q), state.q
        *_, q = jax.lax.while_loop(lambda c: (c[0] < self.sweeps) & c[1], sweep, first)
        return Estimate(q, model)

    def act(self, state: Estimate, x: jax.Array) -> jax.Array:
        return self.function.greedy(state.q, x)

    def preferences(self, state: Estimate, x: jax.Array, dt: Real = 1) -> jax.Array:
        return self.function.action_values(state.q, x) / dt

    def state_value(self, state: Estimate, x: jax.Array) -> jax.Array:
        return self.function.maximum(state.q, x)

    def parameters(self, state: Estimate) -> jax.Array:
        return state.q
