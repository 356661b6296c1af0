"""Quadratics, in any number of states and actions."""

import dataclasses
from typing import Any, Self

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real
from advjax.core.checks import require_positive
from advjax.core.matrices import lift, magnitude, product, solve_definite
from advjax.core.protocols import Environment
from advjax.core.scales import Unbounded
from advjax.core.spaces import Box
from advjax.functions.ascent import Point, climb
from advjax.functions.forms import add_first, matrix_of, products, weights_of
from advjax.functions.linear import Linear
from advjax.functions.natural_steps import bowl_step, form_step

_NEAR = 0.1
"""Actions within about this of the greedy one, in the problem's units, inform the maximum."""


class Quadratic(Linear):
    """A weighted sum of the products xᵢxⱼ, then xᵢuⱼ, then uᵢuⱼ, kept concave in u.

    With one state and one action in [−1, 1] these are the quadratics and updates of section 6:
    V = w1·x², and A or Q = w2·x² + w3·x·u + w4·u². The paper is silent on a fit that turns convex.
    Its maximum then jumps between the ends of the action range, and at small dt most Q-learners
    diverge. Setting w4 ← −|w4| after every change prevents that, and leaves the number of steps to
    learn as it was.

    Elsewhere f = xᵀMx − (u + K·x)ᵀS(u + K·x) takes natural gradient steps, so that a rate means
    the same in any units and at any size. Greedy actions move M, and the others K and S.

    Args:
        initial_range: the random part of the weights starts uniformly within ± this.
        affine: whether x gains a last element of 1, which adds linear and constant terms. By
            default it does where there is process noise, whose cost is a constant.
    """

    initial_range: Real = 1e-4
    affine: bool | None = None
    is_q: bool = dataclasses.field(default=False, kw_only=True, repr=False)
    scales: Any = dataclasses.field(default=None, kw_only=True, repr=False)

    def validate(self) -> None:
        require_positive("initial_range", self.initial_range)

    def adapt(self, env: Environment, *, as_q: bool = False) -> Self:
        if not hasattr(env, "scales"):
            return self.replace(is_q=as_q)
        is_noisy = getattr(env, "noise", None) is not None
        affine = is_noisy if self.affine is None else self.affine
        scales = env.scales()
        if as_q:  # Q = V + dt·A
            scales = scales._replace(reward_rate=scales.reward_rate * env.dt)
        return self.replace(scales=scales, affine=affine, is_q=as_q)

    def prepare(self, states: Any, actions: Any = None) -> Self:
        for space in (states, actions or states):
            if not isinstance(space, Box):
                raise TypeError(f"Quadratic needs boxes of states and actions; got {space!r}")
        if actions is not None and self.scales is not None:
            actions = Unbounded(self.scales.actions)
        return super().prepare(states, actions)

    def init(self, key: jax.Array) -> jax.Array:
        x_unit, u_unit = self._units(float)
        sizes = products(1 / x_unit, None if u_unit is None else 1 / u_unit)
        weights = self.initial_range * jax.random.uniform(key, sizes.shape, minval=-1)
        if self._is_papers:
            return self.constrain(weights)
        # A nearly flat bowl has a huge gain, and a V near 0 can stray to a root of the wrong sign.
        weights, steepness = weights * sizes, 1
        if self.scales:
            weights = self.scales.value * add_first(weights, jnp.diag(-0.6 / x_unit**2))
            steepness = self.scales.reward_rate
        if u_unit is None:
            return weights
        return self._with_curvature(weights, jnp.diag(steepness / u_unit**2))

    def features(self, x: jax.Array, u: Any = None) -> jax.Array:
        return products(self._extended(x), u)

    def gain(self, weights: jax.Array) -> jax.Array:
        return self._feedback(weights)[:, : self.states.shape[0]]

    def greedy(self, weights: jax.Array, x: jax.Array) -> jax.Array:
        peak = -product(self._feedback(weights), self._extended(x))
        if isinstance(self.actions, Unbounded):
            return peak
        if len(peak) == 1:
            return self.actions.clip(peak)
        # Coupled actions make up for one that is at its bound: climb along each in turn.
        S, (low, high) = self._curvature(weights), self.actions.bounds(peak.dtype)

        def best_along(i: int, u: Point) -> jax.Array:
            return jnp.clip(u[i] - jnp.sum(S[i] * (jnp.stack(u) - peak)) / S[i, i], low[i], high[i])

        return climb(best_along, self.actions.clip(peak))

    def nudge(self, weights: jax.Array, x: jax.Array, u: Any = None, *, by: Real) -> jax.Array:
        if self._is_papers:
            return super().nudge(weights, x, u, by=by)
        if u is None:
            return add_first(weights, self._value_step(x, self(weights, x), by))
        (x_unit, u_unit), full = self._units(x.dtype), self._extended(x)
        K, S, units = self._feedback(weights), self._curvature(weights), jnp.outer(u_unit, u_unit)
        d = (u + product(K, full)) / u_unit
        move, bend = bowl_step(S * units, full / x_unit, d, by, bool(self.affine))
        new_K, new_S = K + move * jnp.outer(u_unit, 1 / x_unit), S + bend / units
        slope, new_slope = S @ K, new_S @ new_K
        # Errors in K and S would reach V through the maximum, so far actions leave it alone.
        distance = jnp.sum(((u - self.greedy(weights, x)) / (_NEAR * u_unit)) ** 2)
        by = by / (1 + distance) ** 2
        if self.is_q:
            rise = self._value_step(x, self.maximum(weights, x), by)
        else:  # V follows the change in Amax, which must not favour some states
            rise = by * self._step(x, evenly=True)
        change = weights_of(rise + K.T @ slope - new_K.T @ new_slope)
        return jnp.concatenate(
            [weights[: len(change)] + change, -2 * new_slope.T.ravel(), -weights_of(new_S)]
        )

    def shift(self, weights: jax.Array, x: jax.Array, u: Any, *, by: Real) -> jax.Array:
        if self._is_papers:
            return super().shift(weights, x, u, by=by)
        return add_first(weights, by * self._step(x))

    def constrain(self, weights: jax.Array) -> jax.Array:
        if self.actions is None:
            return weights
        if self.actions.shape == (1,):
            # A w4 of exactly 0, which float32 does reach, would make the gain 0/0.
            return jnp.concatenate([weights[:-1], -magnitude(weights[-1:])])
        S = self._curvature(weights)
        return self._with_curvature(weights, S + jnp.diag(lift(S)))

    def default_rates(self, dt: Real) -> dict[str, Real]:
        if self._is_papers:
            return {"q": 1 / (1 + dt) ** 2, "alpha": 0.5, "beta": 0.2 / (1 + dt), "omega": 0.4}
        beta = 0.5 * (self.scales.seconds if self.scales else 1 / (1 + dt))
        # Q-learning moves V by q·dt, where advantage updating moves it by β.
        return {"q": beta / (beta + dt), "alpha": 1.0, "beta": beta, "omega": 1.0}

    @property
    def _is_papers(self) -> bool:
        is_plain = self.scales is None and not self.affine
        return is_plain and self.states == (self.actions or self.states) == Box(-1, 1)

    def _extended(self, x: jax.Array) -> jax.Array:
        return jnp.concatenate([x, jnp.ones(1, x.dtype)]) if self.affine else x

    def _units(self, dtype: Any) -> tuple[jax.Array, Any]:
        """The size of each element of x, and of u if there is one."""
        u_unit = None if self.actions is None else jnp.asarray(self.actions.extent, dtype)
        return self._extended(jnp.asarray(self.states.extent, dtype)), u_unit

    def _step(self, x: jax.Array, evenly: bool = False) -> jax.Array:
        unit, _ = self._units(x.dtype)
        step = form_step(self._extended(x) / unit, bool(self.affine), evenly)
        return step / jnp.outer(unit, unit)

    def _value_step(self, x: jax.Array, value: jax.Array, by: Real) -> jax.Array:
        if self.scales:  # there are only costs, so a value must not rise past 0
            by = jnp.minimum(by, jnp.maximum(0, -value) / 2)
        return by * self._step(x)

    def _curvature(self, weights: jax.Array) -> jax.Array:
        return -matrix_of(weights, *self.actions.shape)

    def _with_curvature(self, weights: jax.Array, S: jax.Array) -> jax.Array:
        last = -weights_of(S)
        return jnp.concatenate([weights[: -len(last)], last])

    def _feedback(self, weights: jax.Array) -> jax.Array:
        """K, where the peak is at u = −K·x for the extended x."""
        n, (m,) = self.states.shape[0] + bool(self.affine), self.actions.shape
        first = n * (n + 1) // 2
        mixed = weights[first : first + n * m].reshape(n, m).T
        if m == 1:
            return mixed / (2 * weights[-1])
        return solve_definite(self._curvature(weights), -mixed / 2)
