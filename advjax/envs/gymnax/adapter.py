"""A gymnax environment as a problem to learn."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Real, cast_reals, is_real
from advjax.core.checks import require, require_positive, unknown, whole_number
from advjax.core.protocols import Environment
from advjax.core.spaces import Box
from advjax.core.transition import Transition
from advjax.envs.gymnax.game import Game

_DISCOUNT_PER_STEP = 0.99
_CLOCKS = ("dt", "tau")


class Gymnax(Environment):
    """A gymnax 1.x environment whose state is real numbers. It needs the extra `gymnax`.

    A state here is the fields of gymnax's state but `time`, as one vector, and networks see
    gymnax's observation of it. `step` gives the true successor, and reports only natural endings.
    `Trajectories(env.episode_seconds)` restarts at the time limit, where it still bootstraps.

    Args:
        game: a name for `gymnax.make`, or an environment.
        params: a dict of changes to its real-valued parameters. All of them can be swept.
        dt: the seconds in a step. This is the parameter `dt` or `tau` if there is one, or else 1.
        gamma: the discount over one second; by default, that of 0.99 a step.
        episode_steps: the time limit; by default, `max_steps_in_episode`.
        states: the box in which to learn. By default it is gymnax's where that is finite, or else
            what random actions reach.
    """

    game: Any
    _: dataclasses.KW_ONLY
    params: Any = dataclasses.field(default=None, repr=False)
    dt: Real = None
    gamma: Real = None
    episode_steps: int | None = None
    states: Any = dataclasses.field(default=None, repr=False)
    actions: Any = dataclasses.field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not (isinstance(given := self.game, str) or callable(given)):
            vars(self)["game"] = lambda: given  # A function is static.
        if not isinstance(self.params, Mapping | None):
            raise TypeError(f'params must be a dict, such as {{"length": 1}}; got {self.params!r}')
        own = vars(Game.of(self.game).params)
        numbers = {k: v for k, v in own.items() if is_real(v) and k not in _CLOCKS}
        for name in (self.params or {}).keys() - numbers.keys():
            if name in (*_CLOCKS, "max_steps_in_episode"):
                raise ValueError(f"Set {name} as {'dt' if name in _CLOCKS else 'episode_steps'}=")
            raise unknown("real-valued parameter", name, numbers)
        vars(self)["params"] = numbers | dict(self.params or {})
        self._fill("dt", lambda: next((own[name] for name in _CLOCKS if name in own), 1))
        require_positive("dt", self.dt)
        self._fill("gamma", lambda: _DISCOUNT_PER_STEP ** (1 / self.dt))
        self._fill("episode_steps", lambda: own["max_steps_in_episode"])
        super().__post_init__()
        self._fill("actions", lambda: self._game.actions)
        self._fill("states", lambda: self._game.explore())

    def validate(self) -> None:
        super().validate()
        whole_number("episode_steps", self.episode_steps, least=1, most=2**31 - 1)
        for name, value in self.params.items():
            require(f"params[{name!r}]", value, np.isfinite, "finite")
        fields = self._game.fields
        size = sum(leaf.size for leaf in jax.tree.leaves(fields))
        is_right = isinstance(self.states, Box) and self.states.shape == (size,)
        if not (is_right or self.states is None):
            raise ValueError(
                f"states must be a Box of {size} numbers, for {', '.join(fields)}; "
                f"got {self.states!r}"
            )

    @property
    def episode_seconds(self) -> Real:
        return self.dt * self.episode_steps

    def flatten(self, state: Any) -> jax.Array:
        """One of gymnax's states as the vector that policies take."""
        return self._game.flatten(state)

    def reset(self, key: jax.Array) -> jax.Array:
        return self._game.reset(key).astype(self.dtype)

    def observation(self, x: jax.Array) -> jax.Array:
        return self._game.observe(x).astype(x.dtype)

    def step(self, state: jax.Array, action: jax.Array, key: jax.Array) -> Transition:
        end, reward, has_ended = cast_reals(self._game.step(state, action, key), self.dtype)
        # gymnax has no rates, so this must subtract. An angle that wraps has not jumped a turn.
        move = end - state
        short = move - 2 * np.pi * jnp.round(move / (2 * np.pi))
        is_same = jnp.allclose(self.observation(state + short), self.observation(end), atol=1e-4)
        velocity = jnp.where(is_same, short, move) / self.dt
        rate = reward.astype(self.dtype) / self.dt
        return Transition(state, action, rate, end, velocity, self.dt, self.gamma, has_ended)

    @property
    def _game(self) -> Game:
        game = Game.of(self.game)
        clock = {name: self.dt for name in _CLOCKS if hasattr(game.params, name)}
        return game.with_params(self.params | clock)

    def _fill(self, name: str, default: Any) -> None:
        if getattr(self, name) is None:
            vars(self)[name] = default()
