"""Finding the greedy action by trying actions."""

import functools
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Real, Tree
from advjax.core.checks import whole_number
from advjax.core.protocols import Environment, Function
from advjax.core.spaces import Box
from advjax.core.spread import spread
from advjax.functions.mlp import MLP
from advjax.functions.network import Network

_SAMPLES_PER_AXIS = 9
_ACTION_GAIN = 3  # A joint network then starts out able to bend within the range of actions.


class Search(Function):
    """`function`, maximised by sampling it: over the whole box, then ever closer to the best.

    A network with no head takes the action as an input beside the state, so it can have any shape
    in the action. V has no maximum to find, and is `function` itself.

    Args:
        samples: actions tried over the whole box; by default 9 for one action and 81 for more. A
            peak narrower than their spacing can be missed.
        halvings: how often the spacing is then halved. Each costs 2·m² samples, for m actions.
    """

    function: Any = MLP()
    samples: int | None = None
    halvings: int = 5

    def validate(self) -> None:
        if not isinstance(self.function, Function):
            raise TypeError(f"Search needs a function such as aj.MLP(); got {self.function!r}")
        if self.samples is not None:
            whole_number("samples", self.samples, least=2)
        whole_number("halvings", self.halvings)

    def adapt(self, env: Environment, *, as_q: bool = False) -> Self:
        return self.replace(function=self.function.adapt(env, as_q=as_q))

    def prepare(self, states: Any, actions: Any = None) -> Any:
        if actions is None:
            return self.function.prepare(states)
        _require_box(actions)
        inner = self.function
        is_headless = isinstance(inner, Network) and (inner.head is None or self._is_joint)
        if is_headless and isinstance(states, Box):
            low, high = _ACTION_GAIN * np.array([actions.low, actions.high])
            inner = inner.prepare(Box([*states.low, *low], [*states.high, *high]))
        else:
            inner = inner.prepare(states, actions)
            _require_box(inner.actions)
        return self.replace(function=inner, states=states, actions=actions)

    def init(self, key: jax.Array) -> Tree:
        return self.function.init(key)

    def __call__(self, weights: Tree, x: jax.Array, u: Any = None) -> jax.Array:
        return self.function(weights, *self._inputs(x, u))

    def greedy(self, weights: Tree, x: jax.Array) -> jax.Array:
        # At a maximum, moving the action changes nothing, so no gradient need pass through it.
        score = jax.vmap(functools.partial(self, *jax.lax.stop_gradient((weights, x))))
        (m,), (low, high) = self.actions.shape, self.actions.bounds(x.dtype)
        count = self.samples or _SAMPLES_PER_AXIS ** min(m, 2)
        tried = np.linspace(low, high, count) if m == 1 else spread(self.actions, x.dtype, count)
        reach = (high - low) * (0.5 / (count - 1) if m == 1 else count ** (-1 / m))
        moves = np.concatenate([np.diag(reach), -np.diag(reach)])

        def refine(_: Any, carry: Any) -> Any:
            (u, best), scale = carry
            near = jnp.clip(u[None] + scale * moves, low[None], high[None])
            found = _best(jnp.concatenate([u[None], near]), jnp.append(best, score(near)))
            return found, scale * 0.5 ** (1 / m)

        start = _best(tried, score(tried)), jnp.ones((), x.dtype)
        return jax.lax.fori_loop(0, self.halvings * m, refine, start)[0][0]

    def nudge(self, weights: Tree, x: jax.Array, u: Any = None, *, by: Real) -> Tree:
        return self.function.nudge(weights, *self._inputs(x, u), by=by)

    def shift(self, weights: Tree, x: jax.Array, u: Any, *, by: Real) -> Tree:
        return self.function.shift(weights, *self._inputs(x, u), by=by)

    def constrain(self, weights: Tree) -> Tree:
        return self.function.constrain(weights)

    def default_rates(self, dt: Real) -> dict[str, Real]:
        return self.function.default_rates(dt)

    @property
    def is_piecewise_constant(self) -> bool:
        return bool(self.function and self.function.is_piecewise_constant)

    @property
    def _is_joint(self) -> bool:
        """Whether `function` was prepared to see the state and the action as one vector."""
        return self.actions is not None and self.function.actions is None

    def _inputs(self, x: jax.Array, u: jax.Array) -> tuple[jax.Array, Any]:
        return (jnp.concatenate([x, _ACTION_GAIN * u]), None) if self._is_joint else (x, u)


def _require_box(actions: Any) -> None:
    if not isinstance(actions, Box):
        raise TypeError(
            f"Search needs actions in a Box; got {type(actions).__name__} ones. "
            "It cannot cover unbounded actions, and discrete ones are compared without it."
        )


def _best(actions: Any, scores: jax.Array) -> tuple[jax.Array, jax.Array]:
    is_best = jnp.arange(len(scores), dtype=jnp.int32) == jax.lax.argmax(scores, 0, jnp.int32)
    return jnp.where(is_best[:, None], actions, 0).sum(0), scores.max()
