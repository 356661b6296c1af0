"""Advantage updating by least squares."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Tree
from advjax.core.checks import whole_number
from advjax.core.matrices import product, solve_definite
from advjax.core.protocols import Environment, Learner
from advjax.core.spaces import Discrete
from advjax.core.time import observed_advantage
from advjax.core.transition import Transition
from advjax.functions.defaults import default_function
from advjax.functions.linear import Linear
from advjax.functions.slopes import require_slope
from advjax.learners.horizon import look_ahead

_PATIENCE = 20
"""V starts again from 0 after growing as fast as it may for this many steps in a row."""


class Fit(NamedTuple):
    advantage: jax.Array
    value: jax.Array
    gram: jax.Array
    """Σ φ·φᵀ, for A's features φ."""
    moments: jax.Array
    """Σ φ·(R/dt, the rest of the observed advantage for each of V's weights)."""
    wanted: jax.Array
    """Transitions still to come before there is one for each of A's weights."""
    growing: jax.Array
    """For how many steps in a row V has grown as fast as it may."""


class LeastSquaresAdvantage(Learner):
    """Learns V and A from sums over all transitions so far, at any dt and with no rate to tune.

        A    = the least-squares fit of (R + γ^dt·V(x′) − V(x))/dt, given V
        dV/dτ = Amax,  followed as far as is safe with the greedy policy held fixed

    Near the optimum that is policy iteration. It needs no stabilising policy to start from. A step
    costs the cube of the number of weights.

    Args:
        function: the representation of A, which must be linear in its weights.
        value_function: the representation of V; by default, of the same kind as A's.
        probes: at how many states V is fitted to Amax, for each of V's weights. They need no
            experience. Where states are discrete, all are used.
    """

    function: Any = None
    value_function: Any = None
    probes: int = 4

    def validate(self) -> None:
        whole_number("probes", self.probes, least=1)
        for name in ("function", "value_function"):
            if not isinstance(given := getattr(self, name), Linear | None):
                raise TypeError(f"{name} must be linear in its weights, a Linear; got {given!r}")

    def check(self, env: Environment) -> None:
        require_slope(self.value_function or self.function, env)

    def prepare(self, env: Environment) -> Self:
        function = self.function or default_function(env)
        advantage = function.adapt(env).prepare(env.states, env.actions)
        value = (self.value_function or function).adapt(env).prepare(env.states)
        return self.replace(function=advantage, value_function=value)

    def init(self, key: jax.Array) -> Fit:
        a, v = (jnp.zeros_like(f.init(key)) for f in (self.function, self.value_function))
        sums = jnp.zeros((a.size, a.size)), jnp.zeros((a.size, 1 + v.size))
        counts = jnp.array(a.size, jnp.int32), jnp.array(0, jnp.int32)
        return Fit(self.function.constrain(a), v, *sums, *counts)

    def update(self, state: Fit, transition: Transition, key: jax.Array) -> Fit:
        A, V, v = self.function, self.value_function, state.value
        features = A.features(transition.state, transition.action)[:, None]
        slope = jax.grad(observed_advantage, 1)(V, v, transition)
        gram = state.gram + features * features.T
        moments = state.moments + features * jnp.append(transition.reward_rate, slope)[None]
        fit = _least_squares(gram, moments)

        def advantage(v: jax.Array) -> jax.Array:
            return fit[:, 0] + product(fit[:, 1:], v)

        states, a = self._probe_states(v), advantage(v)
        concave = A.constrain(a)
        greedy = jax.vmap(lambda x: A.features(x, A.greedy(concave, x)))(states)
        basis = jax.vmap(V.features)(states)
        to_value = _least_squares(basis.T @ basis, basis.T) @ greedy
        units = jnp.sqrt(jnp.sum(basis**2, axis=0))
        v, is_growing = look_ahead(v, product(to_value, a), to_value @ fit[:, 1:], units)

        # Few or noisy transitions can describe a problem with no optimum, where V runs away.
        wanted = jnp.maximum(state.wanted - 1, 0)
        growing = jnp.where(is_growing, state.growing + 1, 0)
        keeps = (wanted == 0) & (growing < _PATIENCE) & jnp.isfinite(v).all()
        v, growing = jnp.where(keeps, v, 0), jnp.where(keeps, growing, 0)
        a = jnp.where(wanted == 0, A.constrain(advantage(v)), state.advantage)
        return Fit(a, v, gram, moments, wanted, growing)

    def act(self, state: Fit, x: jax.Array) -> jax.Array:
        return self.function.greedy(state.advantage, x)

    def gain(self, state: Fit) -> jax.Array | None:
        return self.function.gain(state.advantage)

    def parameters(self, state: Fit) -> Tree:
        """A poor fit is replaced at the next step, so only a non-finite one has diverged."""
        return jnp.where(jnp.isfinite(state.advantage), 0, jnp.inf).astype(state.advantage.dtype)

    def _probe_states(self, v: jax.Array) -> jax.Array:
        """The same states at every step, so that the engine fits V's features to them once."""
        space = self.value_function.states
        if isinstance(space, Discrete):
            return jnp.arange(space.size)
        # A Latin hypercube: unlike a lattice, it lies on no surface where a feature vanishes.
        count, (low, high) = self.probes * v.size, space.bounds(v.dtype)
        cells = np.random.RandomState(0).random_sample((count, len(low))).argsort(axis=0)
        return jnp.asarray(low + (high - low) * (cells + 0.4) / count, v.dtype)


def _least_squares(gram: jax.Array, moments: jax.Array) -> jax.Array:
    """gram⁻¹·moments, with just enough of a ridge for features that are redundant or unseen."""
    limits, identity = jnp.finfo(gram.dtype), jnp.eye(len(gram), dtype=gram.dtype)
    diagonal = jnp.sum(gram * identity, axis=1, keepdims=True)
    scale = jax.lax.rsqrt(diagonal + limits.eps**2 * diagonal.max() + limits.tiny**0.5)
    ridge = 4 * len(gram) * limits.eps * identity
    return scale * solve_definite(scale * gram * scale.T + ridge, scale * moments)
