"""Wire fitting: any shape in the action, with a maximum that needs no search."""

from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Real
from advjax.core.checks import require_non_negative, whole_number
from advjax.core.spaces import Box
from advjax.core.spread import spread
from advjax.functions.heads import Head

_EPSILON = 1e-6
_HEIGHT_GAIN, _MOVE_GAIN = 3, 0.08  # Policies are closer if wires rise faster than they move.
_SMOOTHING_GAIN = 0.04  # A c that moves fast collapses, and wires then stay where they began.
_Q_SMOOTHING = 20
_LOG_RANGE = 3.5  # An unbounded c can flatten f for good while V is still poor.


class WireFitting(Head):
    """The outputs are wires (uᵢ, yᵢ), and the value of an action is interpolated between them.

        f(u) = Σ(yᵢ/dᵢ) / Σ(1/dᵢ),    dᵢ = ‖u − uᵢ‖² + c·(max y − yᵢ) + ε

    f passes through the highest wire and never exceeds it, so that wire is the greedy action.
    Distances are measured as if the box of actions were [−1, 1]. The last output scales c, which
    sets how sharp the peak can be: with a fixed c, wires leave the best action to fit the slopes.

    Args:
        wires: how many there are.
        smoothing: c at the start; it can grow or shrink 33-fold. The larger it is, the less closely
            f follows the lower wires. For Q it is multiplied by 20, since Q's drops are smaller.
    """

    wires: int = 6
    smoothing: Real = 0.5

    def validate(self) -> None:
        whole_number("wires", self.wires, least=2)
        require_non_negative("smoothing", self.smoothing)

    def for_q(self) -> Self:
        return self.replace(smoothing=_Q_SMOOTHING * self.smoothing)

    def size(self, actions: Any) -> int:
        if not isinstance(actions, Box):
            raise TypeError(
                f"WireFitting needs actions in a Box; got {actions!r}. "
                "Discrete actions are simply compared, so leave head= out."
            )
        return self.wires * (1 + actions.shape[0]) + 1

    def value(self, outputs: jax.Array, actions: Any, u: jax.Array) -> jax.Array:
        heights, places = self._wires(outputs)
        u, top = actions.to_unit(u, outputs.dtype), heights.max()
        c = self.smoothing * jnp.exp(_LOG_RANGE * jnp.tanh(_SMOOTHING_GAIN * outputs[-1]))
        drops = top - heights
        nearness = 1 / (((places - u[:, None]) ** 2).sum(0) + c * drops + _EPSILON)
        return top - (nearness * drops).sum() / nearness.sum()

    def greedy(self, outputs: jax.Array, actions: Any) -> jax.Array:
        heights, places = self._wires(outputs)
        is_top = jnp.arange(self.wires, dtype=jnp.int32) == jax.lax.argmax(heights, 0, jnp.int32)
        place = jnp.where(is_top[None], places, 0).sum(1)
        return actions.clip(actions.from_unit(place, outputs.dtype))

    def _wires(self, outputs: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The heights, and the places as [action, wire]. Outputs of 0 spread them over the box."""
        moves = outputs[self.wires : -1].reshape(-1, self.wires)
        homes = spread(Box(-1, np.ones(len(moves))), outputs.dtype, self.wires).T
        # 2z/(1 + z²) reaches the bounds and turns back, so a wire never sticks at one.
        z = homes / (1 + np.sqrt(1 - homes**2)) + _MOVE_GAIN * moves
        return _HEIGHT_GAIN * outputs[: self.wires], 2 * z / (1 + z * z)
