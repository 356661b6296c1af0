"""A basis of the user's own."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core import lookup
from advjax.core.arrays import Real
from advjax.core.checks import require
from advjax.core.spaces import Box, Discrete
from advjax.core.spread import spread
from advjax.functions.basis import Basis


class Features(Basis):
    """Your own features of the state.

    Args:
        of: a smooth function from a state to a vector; or for Discrete states, a matrix with one
            row for each.
        initial: the weights at the start: one number, or one for each weight.
    """

    of: Any
    initial: Any = 0.0

    def validate(self) -> None:
        require("initial", self.initial, np.isfinite, "finite")
        if not callable(self.of):
            if np.ndim(self.of) != 2:
                raise TypeError(
                    f"of must be a function or a matrix [state, feature]; got {self.of}"
                )
            require("of", self.of, np.isfinite, "finite")

    def check_states(self, states: Any) -> None:
        if callable(self.of) and isinstance(states, Box | Discrete):
            return
        if callable(self.of) or not isinstance(states, Discrete) or states.size != len(self.of):
            raise TypeError(
                "Features needs a function of states in a Box, or a row for each Discrete state; "
                f"got {self!r} for {states!r}"
            )

    @property
    def is_piecewise_constant(self) -> bool:
        return isinstance(self.states, Discrete) or not callable(self.of)

    @property
    def count(self) -> int:
        return jax.eval_shape(self.active, spread(self.states, float, 1)[0])[1].size

    def active(self, x: jax.Array) -> tuple[None, jax.Array]:
        values = self.of(x) if callable(self.of) else lookup.take(self.of, x)
        return None, jnp.asarray(values, jnp.result_type(x, float)).ravel()

    def init(self, key: jax.Array) -> jax.Array:
        zeros = super().init(key)
        if np.shape(self.initial) not in ((), zeros.shape):
            raise ValueError(
                f"initial must be one number or {zeros.size}; got shape {np.shape(self.initial)}"
            )
        return zeros + self.initial

    def default_rates(self, dt: Real) -> dict[str, Real]:
        is_finite = self.is_piecewise_constant
        states = np.arange(self.states.size) if is_finite else spread(self.states, float)
        square = jnp.sum(jax.vmap(self.active)(jnp.asarray(states))[1] ** 2, axis=1).max()
        rates = {name: rate / square for name, rate in super().default_rates(dt).items()}
        return rates | {"beta": rates["beta"] / square}  # V's step goes through φ twice
