"""R-learning."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real
from advjax.core.checks import require_positive
from advjax.core.protocols import Environment, Learner
from advjax.core.rates import RobbinsMonro, require_rate
from advjax.core.time import unless_terminated
from advjax.core.transition import Transition
from advjax.functions.defaults import require_functions
from advjax.functions.table import Table, require_finite
from advjax.learners.scheduled import with_schedules


class Relative(NamedTuple):
    values: jax.Array
    rho: jax.Array
    """The average reward for a step."""
    restart: jax.Array
    """The mean of max 𝓡 over the first states of episodes."""
    has_ended: jax.Array


class RLearning(Learner):
    """Learns the policy with the best average reward, and ignores γ (equations 9 and 10).

        𝓡(x, u) ←β R − ρ + max 𝓡(x′, ·)
        ρ       ←α R + max 𝓡(x′, ·) − max 𝓡(x, ·)        if u was a greedy action

    The average runs on across episodes: after an end, x′ stands for the next episode's start.

    Args:
        alpha, beta: the rates of ρ and 𝓡: numbers, optax schedules or `RobbinsMonro` gains.
        function: the `Table` for 𝓡.
    """

    alpha: Real = None
    beta: Real = None
    function: Any = None

    def validate(self) -> None:
        require_functions(self)
        require_rate("alpha", self.alpha)
        require_rate("beta", self.beta, require_positive)

    def check(self, env: Environment) -> None:
        require_finite(self, env)

    def prepare(self, env: Environment) -> Learner:
        self.check(env)
        rule = self.replace(
            alpha=RobbinsMonro(0.05, 1000) if self.alpha is None else self.alpha,
            beta=RobbinsMonro(0.5, 100) if self.beta is None else self.beta,
            function=(self.function or Table()).prepare(env.states, env.actions),
        )
        return with_schedules(rule, env, alpha="step", beta="pair")

    def init(self, key: jax.Array) -> Relative:
        return Relative(self.function.init(key), jnp.zeros(()), jnp.zeros(()), jnp.array(False))

    def update(self, state: Relative, transition: Transition, key: jax.Array) -> Relative:
        f, (w, rho, restart, has_ended) = self.function, state
        x, u = transition.state, transition.action
        best, taken = f.maximum(w, x), f(w, x, u)
        restart += jnp.where(has_ended, self.beta * (best - restart), 0)
        future = unless_terminated(transition, f.maximum(w, transition.next_state), restart)
        error = transition.reward - rho + future - taken
        rho += jnp.where(taken >= best, self.alpha * error, 0)
        w = f.nudge(w, x, u, by=self.beta * error)
        return Relative(w, rho, restart, jnp.asarray(transition.terminated))

    def act(self, state: Relative, x: jax.Array) -> jax.Array:
        return self.function.greedy(state.values, x)

    def preferences(self, state: Relative, x: jax.Array, dt: Real = 1) -> jax.Array:
        return self.function.action_values(state.values, x) / dt
