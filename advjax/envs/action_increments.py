"""Turning continuous actions into discrete ones, by making the action a part of the state."""

from collections.abc import Callable
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Real
from advjax.core.batch import Ending
from advjax.core.checks import require_positive
from advjax.core.choices import Choices
from advjax.core.protocols import Environment
from advjax.core.spaces import Box
from advjax.core.spread import spread
from advjax.core.transition import Transition
from advjax.envs.plant import TRIALS, Plant

_MARGIN, _LEAD = 0.1, 0.05  # of the range
_EVALUATIONS, _FIRST_MOVE = 100, 0.05


class ActionIncrements(Environment):
    """`problem` with the state (x, u), where an action raises or lowers one element of u.

    As `sweep_seconds` shrinks this becomes the original problem, and harder to learn. `dt` and
    `gamma` are those of `problem`.

    The problem feels u's mean over the step, but always at least a twentieth of the range ahead.
    Near the best u, raising and lowering would otherwise differ only in the square of the error.

    Args:
        problem: an environment whose states and actions are boxes.
        sweep_seconds: how long u takes to cross its range. It slows down in the last tenth before
            a bound, since short steps from random states would never meet a hard stop.
    """

    problem: Any
    sweep_seconds: Real

    def validate(self) -> None:
        if not isinstance(self.problem, Environment):
            raise TypeError(f"problem must be like aj.Pendulum(); got {self.problem!r}")
        for name in ("states", "actions"):
            if not isinstance(space := getattr(self.problem, name), Box):
                raise TypeError(f"ActionIncrements needs {name} in a Box; got {space!r}")
        require_positive("sweep_seconds", self.sweep_seconds)

    @property
    def dt(self) -> Real:
        return self.problem.dt

    @property
    def gamma(self) -> Real:
        return self.problem.gamma

    @property
    def states(self) -> Box:
        x, u = self.problem.states, self.problem.actions
        return Box(x.low + u.low, x.high + u.high)

    @property
    def actions(self) -> Choices:
        axes = np.eye(*self.problem.actions.shape)
        return Choices(np.concatenate([0 - axes, axes]))

    def replace(self, **changes: Any) -> Self:
        if inner := {name: changes.pop(name) for name in ("dt", "gamma") if name in changes}:
            changes["problem"] = changes.get("problem", self.problem).replace(**inner)
        return super().replace(**changes)

    def reset(self, key: jax.Array) -> jax.Array:
        return jnp.concatenate([self.problem.reset(key), self._middle()])

    def step(self, state: jax.Array, action: jax.Array, key: jax.Array) -> Transition:
        x, u = self._parts(state)
        slope, felt = self._move(u, action)

        def widened(step: Transition) -> Transition:
            return step._replace(
                state=state,
                action=action,
                next_state=jnp.concatenate([step.next_state, u + self.dt * slope]),
                velocity=jnp.concatenate([step.velocity, slope]),
                mirror=step.mirror and widened(step.mirror),
            )

        return widened(self.problem.step(x, felt, key))

    def settle(self, policy: Callable[[np.ndarray], Any], states: Any) -> np.ndarray:
        """The original problem's actions, [batch, action], for its states, [batch, state].

        Each is where `policy`, such as `result.controller()`, leads u while x is held still.
        """
        (low, high), (m,) = self.problem.actions.bounds(np.float32), self.problem.actions.shape
        x = np.atleast_2d(np.asarray(states, float))
        x = x.reshape(-1, 1) if self.problem.states.shape == (1,) == x.shape[:1] else x
        if x.shape[1:] != self.problem.states.shape:
            wanted = f"[batch, {self.problem.states.shape[0]}]"
            raise ValueError(f"states must have shape {wanted}; got {list(x.shape)}")
        u = np.tile((low + high) / 2, (len(x), 1))
        for move in _FIRST_MOVE * (1 - _FIRST_MOVE) ** (np.arange(_EVALUATIONS * m) // m):
            u = np.clip(u + move * (high - low) * policy(np.hstack([x, u])), low, high)
        # There the two choices are equally good, so the best action is midway between what they
        # give, which near a bound is not u. A policy may also just keep to the bound.
        up, down = (jax.vmap(self._move, (0, None))(u, way)[1] for way in (1, -1))
        is_outward = policy(np.hstack([x, u])) * (2 * u - low - high) >= 0
        is_kept = is_outward & (np.minimum(u - low, high - u) <= move * (high - low))
        return np.where(is_kept, u, (up + down) / 2)

    # What follows lets networks learn this problem, and trials score it, as they would a Plant.

    @property
    def trial_seconds(self) -> Real:
        return self.problem.trial_seconds if self._is_plant else None

    def has(self, name: str) -> bool:
        return self.problem.has(name) if self._is_plant else name == "dynamics"

    def observation(self, state: jax.Array) -> jax.Array:
        x, u = self._parts(state)
        return jnp.concatenate([getattr(self.problem, "observation", jnp.asarray)(x), u])

    def is_over(self, state: jax.Array) -> Any:
        return self._is_plant and self.problem.is_over(self._parts(state)[0])

    def ending_ahead(self, state: jax.Array, action: jax.Array, velocity: jax.Array) -> Ending:
        if not self._is_plant:
            zero = jnp.zeros((), state.dtype)
            return Ending(state, action, zero, zero, jnp.array(False))
        x, u = self._parts(state)
        ending = self.problem.ending_ahead(x, u, self._parts(velocity)[0])
        return ending._replace(state=jnp.concatenate([ending.state, u]), action=action)

    def trial_starts(self) -> jax.Array:
        inner = self.problem
        starts = (
            inner.trial_starts() if self._is_plant else spread(inner.states, self.dtype, TRIALS)
        )
        return jnp.hstack([starts, jnp.tile(self._middle(), (len(starts), 1))])

    @property
    def _is_plant(self) -> bool:
        return isinstance(self.problem, Plant)

    def _move(self, u: Any, direction: Any) -> tuple[jax.Array, jax.Array]:
        """u's slope over a step, and the action that the problem feels."""
        box = self.problem.actions
        low, high = box.bounds(u.dtype)
        top_speed = (high - low) / self.sweep_seconds
        braking = jnp.maximum(self.dt, _MARGIN * self.sweep_seconds)
        slope = jnp.clip(direction * top_speed, (low - u) / braking, (high - u) / braking)
        slope = jnp.clip(slope, -top_speed, top_speed)
        return slope, box.clip(u + jnp.maximum(self.dt / 2, _LEAD * self.sweep_seconds) * slope)

    def _middle(self) -> jax.Array:
        low, high = self.problem.actions.bounds(self.dtype)
        return jnp.asarray((low + high) / 2)

    def _parts(self, state: jax.Array) -> list[jax.Array]:
        return jnp.split(state, self.problem.states.shape)
