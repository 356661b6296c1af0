"""What every representation that is built on features of the state has in common."""

import dataclasses
from typing import Any, Self

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real
from advjax.core.protocols import Environment
from advjax.core.spaces import Box, Discrete
from advjax.core.transition import Transition
from advjax.functions import entries, slopes
from advjax.functions.action_terms import Blocks, terms_for
from advjax.functions.linear import Linear
from advjax.functions.motion import Motion


class Basis(Linear):
    """f(x, u) = Σᵢ φᵢ(x)·Σⱼ wᵢⱼ·ψⱼ(u). A subclass gives `count` and `active`, which describe φ.

    For V, ψ is 1. Discrete actions have one block of weights each, and in a box ψ spans the
    quadratics. The default rates assume that the vector φ is never longer than 1, and are scaled to
    the problem's `motion`.
    """

    motion: Any = dataclasses.field(default=None, kw_only=True, repr=False)

    @property
    def count(self) -> int:
        """How many features of the state there are."""
        raise NotImplementedError(f"{type(self).__name__} must define count")

    def active(self, x: jax.Array) -> tuple[jax.Array | None, jax.Array]:
        """The positions and values of the features that x touches; None, if it touches all."""
        raise NotImplementedError(f"{type(self).__name__} must define active(x)")

    @property
    def cells(self) -> Any:
        """If it is piecewise constant: how many of its steps span each axis of the box."""
        return None

    def adapt(self, env: Environment, *, as_q: bool = False) -> Self:
        return self.replace(motion=Motion.of(env))

    def prepare(self, states: Any, actions: Any = None) -> Self:
        self.check_states(states)
        terms_for(actions)
        return super().prepare(states, actions)

    def check_states(self, states: Any) -> None:
        if not isinstance(states, Box):
            raise TypeError(
                f"{type(self).__name__} needs states in a Box; got {states!r}. "
                "Table() and Features(matrix) work on Discrete states."
            )

    def scaled(self, x: jax.Array) -> jax.Array:
        """One state or a list of them, in units where the box of states is [0, 1].

        An angle is wrapped into the box, unless f is smooth, since that would give it a step.
        """
        low, high = (jnp.broadcast_to(bound, x.shape) for bound in self.states.bounds(x.dtype))
        z = (x - low) / (high - low)
        if not (self.is_piecewise_constant and self.motion and self.motion.wraps is not None):
            return z
        wraps = jnp.broadcast_to(self.motion.wraps, x.shape) & ((z < 0) | (z > 1))
        return jnp.where(wraps, z - jnp.floor(z), z)

    def init(self, key: jax.Array) -> jax.Array:
        return jnp.zeros(self.count * self._terms.size)

    def features(self, x: jax.Array, u: Any = None) -> jax.Array:
        places, values = self.active(x)
        if places is not None:
            is_touched = places[:, None] == jnp.arange(self.count, dtype=places.dtype)[None]
            values = jnp.sum(jnp.where(is_touched, values[:, None], 0), axis=0)
        return jnp.outer(values, self._terms(u, values.dtype)).ravel()

    def touched(self, x: jax.Array, u: Any = None) -> tuple[jax.Array | None, jax.Array]:
        (places, values), terms = self.active(x), self._terms
        features = jnp.outer(values, terms(u, values.dtype)).ravel()
        if places is None:
            return None, features
        return self._positions(places, range(terms.size)).ravel(), features

    def __call__(self, weights: jax.Array, x: jax.Array, u: Any = None) -> jax.Array:
        return jnp.sum(self._coefficients(weights, x) * self._terms(u, weights.dtype))

    def greedy(self, weights: jax.Array, x: jax.Array) -> jax.Array:
        # At a maximum, moving the action changes the value by nothing to first order.
        return self._terms.best(jax.lax.stop_gradient(self._coefficients(weights, x)), x)

    def action_values(self, weights: jax.Array, x: jax.Array) -> jax.Array | None:
        if isinstance(self.actions, Box):
            return None
        values = self._coefficients(weights, x)
        return self.actions.mask(x, values) if isinstance(self.actions, Discrete) else values

    def nudge(self, weights: jax.Array, x: jax.Array, u: Any = None, *, by: Real) -> jax.Array:
        terms = self._terms
        if isinstance(terms, Blocks):
            return self._add(weights, x, [terms.index(u)], jnp.stack([by]))
        return self._add(weights, x, range(terms.size), by * terms(u, weights.dtype))

    def shift(self, weights: jax.Array, x: jax.Array, u: Any, *, by: Real) -> jax.Array:
        """Moves every action alike, so normalising never changes the policy."""
        level = self._terms.level
        return self._add(weights, x, level, jnp.stack([by * size for size in level.values()]))

    def difference_quotient(self, weights: jax.Array, transition: Transition) -> jax.Array:
        return slopes.difference_quotient(self, weights, transition, like=self)

    def default_rates(self, dt: Real) -> dict[str, Real]:
        if not self.is_piecewise_constant:
            # With more axes there are more features, and each is a smaller part of φ.
            seconds = self.motion.seconds_to_cross(1.5 / len(self.states.low)) if self.motion else 1
            return {
                "q": 0.5,
                "alpha": 0.3,
                "beta": 0.4 * seconds / (1 + dt / seconds),
                "omega": 0.5,
            }
        # An ending, or an edge crossed by chance, is a spike of height 1/dt. Only a rate of order
        # dt can average that, or Q's jumps from cell to cell.
        pace = dt / (1 + dt)
        alpha, beta = 0.2 * pace, 0.3 * pace
        if self.cells is not None and self.motion is not None:
            has_spikes = self.motion.is_random | self.motion.can_end
            seconds = jnp.maximum(dt, self.motion.seconds_to_cross(self.cells))
            alpha = jnp.where(has_spikes, alpha, 0.07)
            beta = jnp.where(has_spikes, beta, 0.7 * seconds)
        return {"q": 0.5 * pace, "alpha": alpha, "beta": beta, "omega": 0.5}

    @property
    def _terms(self) -> Any:
        return terms_for(self.actions)

    def _coefficients(self, weights: jax.Array, x: jax.Array) -> jax.Array:
        """Σᵢ φᵢ(x)·wᵢⱼ, for each term j."""
        (places, values), size = self.active(x), self._terms.size
        if places is None:
            rows = weights.reshape(-1, size)
        else:
            rows = entries.read(weights, self._positions(places, range(size)))
        return jnp.sum(rows * values[:, None], axis=0)

    def _add(self, weights: jax.Array, x: jax.Array, terms: Any, amounts: jax.Array) -> jax.Array:
        """Add φ(x) times each amount to the weights of its term."""
        places, values = self.active(x)
        if places is not None:
            changes = values[:, None] * amounts[None]
            return entries.add(weights, self._positions(places, terms), changes)
        every = jnp.arange(self._terms.size)
        row: Any = sum(jnp.where(every == j, a, 0) for j, a in zip(terms, amounts, strict=True))
        return weights + jnp.outer(values, row).ravel()

    def _positions(self, places: jax.Array, terms: Any) -> jax.Array:
        """A feature's weights are side by side, so that they share a line of the cache."""
        return places[:, None] * self._terms.size + jnp.asarray(list(terms), jnp.int32)[None]
