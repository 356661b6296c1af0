"""The residual-gradient form of advantage updating."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real, Tree
from advjax.core.checks import require_fraction, require_positive, whole_number
from advjax.core.protocols import Environment, Experience, Learner
from advjax.core.rates import require_rate
from advjax.core.time import observed_advantage
from advjax.core.transition import Transition
from advjax.experience.twins import Twins
from advjax.functions.defaults import default_function, prepare_pair, require_functions
from advjax.functions.slopes import require_slope, require_smooth
from advjax.learners.advantage_updating import Weights
from advjax.learners.scheduled import with_schedules


class Descent(NamedTuple):
    advantage: Tree
    value: Tree
    steepest: jax.Array
    """The most that a step of rate 1 would have changed the residuals by, as a share of them."""


class ResidualGradient(Learner):
    """Gradient descent on advantage updating's two squared residuals (equations 38 and 39).

        δ = (R + γ^dt·V(x′) − V(x))/dt − A(x, u) + Amax(x),      E = δ² + Amax(x)²
        Δw = −α·δ·(φ·∇δ − (1 − φ)·∇(A(x, u) + V(x))) − α·Amax·∇Amax

    With φ = 1 that is −α/2·∇E, which cannot diverge as the direct rule, φ = 0, can. A step visits
    every weight, even of a sparse function.

    Args:
        alpha: the rate α: a number, an optax schedule or a `RobbinsMonro` gain. The default is
            half the rate that would have cancelled the steepest residual so far.
        mixing: φ, from 0 to 1. Where states can leave the box, as in the LQR, E has a second zero
            whose policy runs away. Pure descent may find it, and the direct rule is repelled.
        next_states: with 2, ∇δ comes from a second, independent next state. With 1, a stochastic
            problem gives a biased answer: V is flattened, to shrink the variance of δ.
        function: the representation of A. The default suits the environment.
        value_function: the representation of V; by default, of the same kind as A's.
    """

    alpha: Real = None
    mixing: Real = 0.5
    next_states: int = 2
    function: Any = None
    value_function: Any = None

    def validate(self) -> None:
        require_functions(self)
        require_rate("alpha", self.alpha, require_positive)
        require_fraction("mixing", self.mixing)
        whole_number("next_states", self.next_states, least=1, most=2)

    def check(self, env: Environment) -> None:
        value = self.value_function or self.function or default_function(env)
        require_slope(value, env)
        require_smooth(value, env, "mixing", self.mixing)

    def fed_by(self, experience: Experience, env: Environment) -> Experience:
        source = experience.source if isinstance(experience, Twins) else experience
        source = super().fed_by(source, env)
        return Twins(source) if self.next_states == 2 else source

    def prepare(self, env: Environment) -> Learner:
        return with_schedules(self.replace(**prepare_pair(self, env)), env, alpha="pair")

    def init(self, key: jax.Array) -> Descent:
        advantage_key, value_key = jax.random.split(key)
        a, v = self.function.init(advantage_key), self.value_function.init(value_key)
        return Descent(a, v, jnp.zeros(()))

    def residuals(self, weights: Weights, transition: Transition) -> tuple[jax.Array, jax.Array]:
        """δ and Amax(x). The sum of their squares is equation 38."""
        A, (a, v), x = self.function, weights, transition.state
        best = A(a, x, jax.lax.stop_gradient(A.greedy(a, x)))
        observed = observed_advantage(self.value_function, v, transition)
        return observed - A(a, x, transition.action) + best, best

    def update(self, state: Descent, transition: Transition, key: jax.Array) -> Descent:
        A, V, x, u = self.function, self.value_function, transition.state, transition.action
        weights, mixing = self.parameters(state), self.mixing
        delta, best = self.residuals(weights, transition)
        twin = self._twin(transition)
        slope, best_slope = (
            jax.grad(lambda w, i=i: self.residuals(w, twin)[i])(weights) for i in (0, 1)
        )
        direct = jax.grad(lambda w: A(w.advantage, x, u) + V(w.value, x))(weights)
        way = jax.tree.map(lambda s, d: mixing * s - (1 - mixing) * d, slope, direct)

        alpha, steepest = self.alpha, state.steepest
        if alpha is None:
            steepness = jnp.sqrt(_square(way) * _square(slope)) + _square(best_slope)
            steepest = jnp.maximum(steepest, steepness)
            alpha = 0.5 / jnp.where(steepest > 0, steepest, 1)
        a, v = jax.tree.map(
            lambda w, dw, db: w - alpha * (delta * dw + best * db), weights, way, best_slope
        )
        return Descent(A.constrain(a), V.constrain(v), steepest)

    def act(self, state: Descent, x: jax.Array) -> jax.Array:
        return self.function.greedy(state.advantage, x)

    def preferences(self, state: Descent, x: jax.Array, dt: Real = 1) -> jax.Array | None:
        return self.function.action_values(state.advantage, x)

    def state_value(self, state: Descent, x: jax.Array) -> jax.Array:
        return self.value_function(state.value, x)

    def gain(self, state: Descent) -> jax.Array | None:
        return self.function.gain(state.advantage)

    def parameters(self, state: Descent) -> Weights:
        return Weights(state.advantage, state.value)

    def _twin(self, transition: Transition) -> Transition:
        if self.next_states == 1:
            return transition
        if transition.twin is None:
            raise ValueError(
                "next_states=2 needs transition.twin, a second outcome of the same state and "
                "action. On a deterministic problem, pass next_states=1."
            )
        return transition.twin


def _square(tree: Tree) -> Real:
    return sum(jnp.sum(leaf * leaf) for leaf in jax.tree.leaves(tree))
