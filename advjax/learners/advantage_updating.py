"""Advantage updating."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Real, Tree, is_traced
from advjax.core.checks import refuse_where, require, require_positive, whole_number
from advjax.core.loops import repeat
from advjax.core.protocols import Environment, Learner
from advjax.core.rates import require_rate, scaled
from advjax.core.spaces import Discrete, Offered
from advjax.core.time import observed_advantage
from advjax.core.transition import Transition
from advjax.functions.basis import Basis
from advjax.functions.defaults import prepare_pair, require_functions
from advjax.functions.features import Features
from advjax.functions.slopes import require_slope
from advjax.learners.scheduled import with_schedules


class Weights(NamedTuple):
    advantage: Tree
    value: Tree


class AdvantageUpdating(Learner):
    """Learns V and A, at any dt including 0 (equations 21 to 24).

        A(x, u) ←α Amax(x) + (R + γ^dt·V(x′) − V(x))/dt
        V(x)    ←β V(x) + (Amax_new(x) − Amax_old(x))/α
        A(x, u) ←ω A(x, u) − Amax(x)        at a fresh, uniformly random x and u

    Args:
        alpha, beta, omega: the rates α, β and ω: numbers, optax schedules or `RobbinsMonro` gains.
            The defaults are stable for `function`.
        normalisations: how many times the third update runs in each step.
        function: the representation of A. The default suits the environment.
        value_function: the representation of V; by default, of the same kind as A's.
        reference: an action u_ref. The third update then subtracts A(x, u_ref) in place of Amax(x)
            (section 8), and the advantage is A − Amax. The first two keep Amax: with A_ref in
            them too, as the paper words it, tables can diverge.
    """

    alpha: Real = None
    beta: Real = None
    omega: Real = None
    normalisations: int = 1
    function: Any = None
    value_function: Any = None
    reference: Any = None

    def validate(self) -> None:
        require_functions(self)
        require_rate("alpha", self.alpha, require_positive)
        require_rate("beta", self.beta)
        require_rate("omega", self.omega)
        whole_number("normalisations", self.normalisations)

    def check(self, env: Environment) -> None:
        if isinstance(env.states, Discrete):
            refuse_where("Discrete states need dt > 0: V has no slope", lambda dt: dt == 0, env.dt)
        require_slope(self.value_function or self.function, env)
        if self.reference is not None:
            _require_reference(self.reference, env.actions)

    def prepare(self, env: Environment) -> Learner:
        if np.shape(self.reference) not in ((), (1,), env.actions.shape):
            raise ValueError(f"reference must be one action of {env.actions}; got {self.reference}")
        rule = self.replace(**prepare_pair(self, env))
        if unset := [name for name in ("alpha", "beta", "omega") if getattr(self, name) is None]:
            defaults = rule._default_rates(env.dt)
            rule = rule.replace(**{name: defaults[name] for name in unset})
        return with_schedules(rule, env, alpha="pair", beta="pair", omega="step")

    def init(self, key: jax.Array) -> Weights:
        advantage_key, value_key = jax.random.split(key)
        return Weights(self.function.init(advantage_key), self.value_function.init(value_key))

    def update(self, state: Weights, transition: Transition, key: jax.Array) -> Weights:
        A, V = self.function, self.value_function
        (a, v), x, u = state, transition.state, transition.action
        old_maximum = A.maximum(a, x)
        target = old_maximum + observed_advantage(V, v, transition)
        a = A.nudge(a, x, u, by=self.alpha * (target - A(a, x, u)))
        ratio = self.beta / jnp.where(self.alpha > 0, self.alpha, 1)  # A schedule may reach 0.
        v = V.nudge(v, x, by=ratio * (A.maximum(a, x) - old_maximum))
        return Weights(repeat(self.normalisations, self.normalise, a, key), v)

    def normalise(self, a: Tree, key: jax.Array) -> Tree:
        """Equation 23, which needs no experience and leaves V alone."""
        A, dtype = self.function, jnp.result_type(*jax.tree.leaves(a))
        state_key, action_key = jax.random.split(key)
        x = A.states.sample(state_key, dtype)
        u = A.actions.sample_in(x, action_key, dtype)
        if self.reference is None:
            return A.shift(a, x, u, by=-self.omega * A.maximum(a, x))
        reference = jnp.broadcast_to(jnp.asarray(self.reference).astype(u.dtype), u.shape)
        return A.shift(a, x, u, by=-self.omega * A(a, x, reference))

    def act(self, state: Weights, x: jax.Array) -> jax.Array:
        return self.function.greedy(state.advantage, x)

    def preferences(self, state: Weights, x: jax.Array, dt: Real = 1) -> jax.Array | None:
        return self.function.action_values(state.advantage, x)

    def state_value(self, state: Weights, x: jax.Array) -> jax.Array:
        return self.value_function(state.value, x)

    def gain(self, state: Weights) -> jax.Array | None:
        return self.function.gain(state.advantage)

    def _default_rates(self, dt: Real) -> dict[str, Any]:
        A, V = self.function, self.value_function
        # V's steps decide how noisy the observed advantage is, and so what is stable.
        has_steps = A.is_piecewise_constant or V.is_piecewise_constant
        # Features have no steps of their own to go by, and their length sets every rate.
        if has_steps and not (isinstance(A, Features) and isinstance(V, Features)):
            rates = V.default_rates(dt)
        else:
            rates = A.default_rates(dt)
            if isinstance(V, Basis):  # β steps along V's features, which may be longer than A's.
                rates["beta"] = jnp.minimum(rates["beta"], V.default_rates(dt)["beta"])
        if "beta_per_alpha" in rates and self.alpha is not None:
            rates["beta"] = scaled(self.alpha, rates["beta_per_alpha"])
        return rates


def _require_reference(reference: Any, actions: Any) -> None:
    if not isinstance(actions, Discrete):
        require("reference", reference, np.isfinite, "a finite action")
    elif not is_traced(actions):
        shared = np.arange(actions.size)
        if isinstance(actions, Offered):
            shared = shared[np.all(actions.available, axis=0)]
        allowed = f"an action that every state offers, one of {shared.tolist()}"
        require("reference", reference, lambda u: np.isin(u, shared), allowed)
