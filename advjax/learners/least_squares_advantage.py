"""Advantage updating by least squares."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Real, Tree, either
from advjax.core.checks import whole_number
from advjax.core.matrices import product, solve_definite
from advjax.core.protocols import Environment, Learner
from advjax.core.spaces import Discrete
from advjax.core.time import observed_advantage
from advjax.core.transition import Transition
from advjax.functions.defaults import default_function, prepare_pair, require_functions
from advjax.functions.features import Features
from advjax.functions.linear import Linear
from advjax.functions.neighbours import lattice
from advjax.functions.slopes import require_slope
from advjax.learners.horizon import look_ahead
from advjax.learners.seldom import seldom

_MOST_WEIGHTS, _WEIGHTS_PER_WAIT = 4096, 4
_PATIENCE = 20
"""V starts again from 0 after growing as fast as it may for this many fits in a row."""


class Fit(NamedTuple):
    advantage: jax.Array
    value: jax.Array
    gram: jax.Array
    """Σ φ·φᵀ, for A's features φ."""
    moments: jax.Array
    """Σ φ·(R/dt, the rest of the observed advantage for each of V's weights)."""
    wanted: jax.Array
    """Transitions still to come before the next fit. The first waits for one for each weight."""
    growing: jax.Array
    """For how many fits in a row V has grown as fast as it may."""


class LeastSquaresAdvantage(Learner):
    """Learns V and A from sums over all transitions so far, at any dt and with no rate to tune.

        A    = the least-squares fit of (R + γ^dt·V(x′) − V(x))/dt, given V
        dV/dτ = Amax,  followed as far as is safe with the greedy policy held fixed

    Near the optimum that is policy iteration. It needs no stabilising policy to start from. A fit
    costs the cube of the number of weights. A smooth A is fitted at every step, and a piecewise-
    constant one after a transition for every four weights.

    Args:
        function: the representation of A, which must be linear in its weights. The default is a
            quadratic, or a weight for each discrete state and action.
        value_function: the representation of V; by default, of the same kind as A's.
        probes: at how many states V is fitted to Amax, for each of V's weights. They need no
            experience. Where states are discrete, all are used.
    """

    function: Any = None
    value_function: Any = None
    probes: int = 4

    def validate(self) -> None:
        require_functions(self)
        whole_number("probes", self.probes, least=1)
        for name in ("function", "value_function"):
            if not isinstance(given := getattr(self, name), Linear | None):
                raise TypeError(f"{name} must be linear in its weights, a Linear; got {given!r}")

    def check(self, env: Environment) -> None:
        require_slope(self.value_function or self.function or default_function(env), env)

    def prepare(self, env: Environment) -> Self:
        rule = self
        if self.function is None and isinstance(env.states, Discrete):
            _require_few("A table", env.states.size * env.actions.size)
            rule = self.replace(function=Features(np.eye(env.states.size)))
        return self.replace(**prepare_pair(rule, env))

    def init(self, key: jax.Array) -> Fit:
        a, v = (jnp.zeros_like(f.init(key)) for f in (self.function, self.value_function))
        _require_few(repr(self.function), a.size)
        _require_few(repr(self.value_function), v.size)
        sums = jnp.zeros((a.size, a.size)), jnp.zeros((a.size, 1 + v.size))
        counts = jnp.array(a.size, jnp.int32), jnp.array(0, jnp.int32)
        return Fit(self.function.constrain(a), v, *sums, *counts)

    def update(self, state: Fit, transition: Transition, key: jax.Array) -> Fit:
        places, features = self.function.touched(transition.state, transition.action)
        slope = jax.grad(observed_advantage, 1)(self.value_function, state.value, transition)
        squares = jnp.outer(features, features)
        products = jnp.outer(features, jnp.append(transition.reward_rate, slope))
        if places is None:
            gram, moments = state.gram + squares, state.moments + products
        else:
            gram = state.gram.at[places[:, None], places[None]].add(squares)
            moments = state.moments.at[places].add(products)

        wanted, now = (
            jnp.maximum(state.wanted - 1, 0),
            (state.advantage, state.value, state.growing),
        )
        is_due, sums = wanted == 0, (gram, moments, state.value, state.growing)
        if self.function.is_piecewise_constant:  # A transition tells of only a few of its cells.
            a, v, growing = seldom(
                is_due, lambda given: type(self)._refit(*given), (self, *sums), now
            )
            wanted = jnp.where(is_due, a.size // _WEIGHTS_PER_WAIT, wanted)
        else:
            a, v, growing = either(is_due, self._refit(*sums), now)
        return Fit(a, v, gram, moments, wanted, growing)

    def act(self, state: Fit, x: jax.Array) -> jax.Array:
        return self.function.greedy(state.advantage, x)

    def preferences(self, state: Fit, x: jax.Array, dt: Real = 1) -> jax.Array | None:
        return self.function.action_values(state.advantage, x)

    def state_value(self, state: Fit, x: jax.Array) -> jax.Array:
        return self.value_function(state.value, x)

    def gain(self, state: Fit) -> jax.Array | None:
        return self.function.gain(state.advantage)

    def parameters(self, state: Fit) -> Tree:
        """A poor fit is replaced at the next step, so only a non-finite one has diverged."""
        return jnp.where(jnp.isfinite(state.advantage), 0, jnp.inf).astype(state.advantage.dtype)

    def _refit(
        self, gram: jax.Array, moments: jax.Array, v: jax.Array, growing: jax.Array
    ) -> tuple[jax.Array, jax.Array, jax.Array]:
        """The next `advantage`, `value` and `growing`."""
        A, V, fit = self.function, self.value_function, _least_squares(gram, moments)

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
        growing = jnp.where(is_growing, growing + 1, 0)
        keeps = (growing < _PATIENCE) & jnp.isfinite(v).all()
        v = jnp.where(keeps, v, 0)
        return A.constrain(advantage(v)), v, jnp.where(keeps, growing, 0)

    def _probe_states(self, v: jax.Array) -> jax.Array:
        """The same states at every step, so that the engine fits V's features to them once."""
        V = self.value_function
        if isinstance(V.states, Discrete):
            return jnp.arange(V.states.size)
        count, (low, high) = self.probes * v.size, V.states.bounds(v.dtype)
        if V.is_piecewise_constant:  # A lattice misses no cell.
            states = jnp.asarray(low + (high - low) * lattice(count, len(low)), v.dtype)
            own = getattr(V, "points", None)
            return states if own is None else jnp.vstack([states, own.reshape(-1, len(low))])
        # A Latin hypercube, off centre: it lies on no surface where a smooth feature vanishes.
        cells = np.random.RandomState(0).random_sample((count, len(low))).argsort(axis=0)
        return jnp.asarray(low + (high - low) * (cells + 0.4) / count, v.dtype)


def _require_few(name: str, weights: int) -> None:
    if weights > _MOST_WEIGHTS:
        raise ValueError(
            f"{name} has {weights:,} weights here, and least squares takes at most "
            f"{_MOST_WEIGHTS:,}, since a fit costs their cube. AdvantageUpdating takes any number."
        )


def _least_squares(gram: jax.Array, moments: jax.Array) -> jax.Array:
    """gram⁻¹·moments, with just enough of a ridge for features that are redundant or unseen."""
    limits, identity = jnp.finfo(gram.dtype), jnp.eye(len(gram), dtype=gram.dtype)
    diagonal = jnp.sum(gram * identity, axis=1, keepdims=True)
    scale = jax.lax.rsqrt(diagonal + limits.eps**2 * diagonal.max() + limits.tiny**0.5)
    ridge = 4 * len(gram) * limits.eps * identity
    return scale * solve_definite(scale * gram * scale.T + ridge, scale * moments)
