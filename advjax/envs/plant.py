"""A system given by its differential equation."""

import dataclasses
import types
from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Real, cast_reals
from advjax.core.batch import Ending
from advjax.core.checks import refuse_where, require, require_positive
from advjax.core.choices import Choices
from advjax.core.component import brief
from advjax.core.host import on_host
from advjax.core.protocols import Environment
from advjax.core.spaces import Box, Discrete
from advjax.core.spread import spread
from advjax.core.time import discount
from advjax.core.transition import Transition
from advjax.envs.integrator import mean_rates
from advjax.envs.user_functions import call, check_indices, shaped

TRIALS = 32
_REACH, _LOOKS, _BISECTIONS = 0.25, 8, 5


class Plant(Environment):
    """dx = dynamics(x, u)·dt + diffusion(x, u)·dW, earning reward(x, u) a second.

    The functions are written with `jax.numpy`, for one state. A subclass may define them as
    methods, and keep its numbers in fields.

    Args:
        dynamics, reward: functions of (x, u). A plant known only from logs has neither.
        states: the box in which to learn. States are not clipped to it.
        actions: a `Box`, `Choices` or `Discrete`.
        dt: seconds for which an action is held; 0 is continuous time.
        gamma: the discount over one second.
        params: a dict of numbers to sweep. A function with one more argument receives it.
        diffusion: a number, one for each state, a matrix, or a function of (x, u) giving one.
        terminated: a function of x that says whether the episode is over.
        terminal_reward: what ending is worth: a number, or a function of x.
        observe: a function of x that gives the learner's inputs, such as an angle's cos and sin.
        start: where episodes begin: a state, a list of them, a `Box`, or a function of a key.
        trial_seconds: the length of the trials that score a policy. The default suits the plant.
        tolerance: the integrator's error in a substep, as a fraction of the box of states.

    >>> plant = Plant(lambda x, u: u, lambda x, u: -x**2, Box(-1, 1), Box(-1, 1), dt=0.5, gamma=1)
    >>> round(float(plant.step(jnp.zeros(1), jnp.ones(1), jax.random.key(0)).reward), 4)
    -0.0417
    """

    labels: ClassVar[tuple[str, ...] | None] = None
    """For plots: the name and unit of each component of the state, and then of the action."""

    dynamics: Any = None
    reward: Any = None
    states: Any = None
    actions: Any = None
    _: dataclasses.KW_ONLY
    dt: Real = 0.01
    gamma: Real = 0.6
    params: Any = None
    diffusion: Any = None
    terminated: Any = None
    terminal_reward: Any = None
    observe: Any = None
    start: Any = None
    trial_seconds: Real | None = None
    tolerance: Real = 1e-4

    def __post_init__(self) -> None:
        for name in ("diffusion", "start"):
            if isinstance(value := getattr(self, name), tuple):
                vars(self)[name] = list(value)
        super().__post_init__()

    def validate(self) -> None:
        super().validate()
        if not isinstance(self.states, Box):
            raise TypeError(f"states must be like aj.Box(lows, highs); got {brief(self.states)}")
        if not isinstance(self.actions, Box | Choices | Discrete):
            raise TypeError(
                "actions must be like aj.Box(-1, 1), aj.Choices([-1, 0, 1]) or aj.Discrete(3); "
                f"got {brief(self.actions)}"
            )
        for name in ("dynamics", "reward", "terminated", "observe"):
            if self.has(name) and not callable(self._given(name)):
                raise TypeError(f"{name} must be a function; got {self._given(name)!r}")
        for name, needed in _NEEDS:
            if self.has(name) and not self.has(needed):
                raise ValueError(f"A plant with {name}= needs {needed}= too")
        if not isinstance(self.params, Mapping | None):
            raise TypeError(f'params must be a dict, such as {{"mass": 1}}; got {self.params!r}')
        for path, value in jax.tree.leaves_with_path(self.params):
            require(f"params{jax.tree_util.keystr(path)}", value, np.isfinite, "finite")
        if isinstance(self.start, Box) and self.start.shape != self.states.shape:
            raise ValueError(f"start must be a Box of the same size as states; got {self.start!r}")
        require_positive("tolerance", self.tolerance)
        if self.trial_seconds is not None:
            require_positive("trial_seconds", self.trial_seconds)
        if self.has("diffusion"):
            reason = "Diffusion has no velocity at dt = 0. Use a small dt, such as 1e-6."
            refuse_where(reason, lambda dt: dt == 0, self.dt)

    def check_functions(self) -> None:
        """Raise if a function reads past the end of x or u, or is not finite where it counts."""
        xs, us = spread(self.states, np.float32), spread(self.actions, np.float32, seed=1)
        for name in ("dynamics", "reward", "diffusion", "terminated", "terminal_reward", "observe"):
            if callable(function := self._given(name)):
                takes_action = name in ("dynamics", "reward", "diffusion")
                arguments = {"x": xs[0], "u": us[0]} if takes_action else {"x": xs[0]}
                check_indices(name, function, arguments, self.params)
        if not self.has("dynamics"):
            return

        def are_finite(plant: Plant, x: jax.Array, u: jax.Array) -> list[jax.Array]:
            found = *plant.rates(x, u), plant.observation(x)
            return [jnp.isfinite(each).all() | plant.is_over(x) for each in found]

        checks = on_host(lambda plant: jax.vmap(are_finite, (None, 0, 0))(plant, xs, us), self)
        for name, is_finite in zip(("dynamics", "reward", "observe"), checks, strict=True):
            if not is_finite.all():
                x, u = (np.array2string(a[is_finite.argmin()], precision=4) for a in (xs, us))
                raise ValueError(
                    f"{name} is not finite at x = {x}, u = {u}. It must be, throughout the box."
                )

    def has(self, name: str) -> bool:
        """Whether an optional part, such as "terminated", was given."""
        return self._given(name) is not None

    def rates(self, x: jax.Array, u: jax.Array) -> tuple[jax.Array, jax.Array]:
        """dx/dt without diffusion, and the reward per second."""
        if not self.has("dynamics"):
            raise ValueError(
                "This plant has no dynamics=, so it needs experience=aj.Logged(...) to learn from"
            )
        velocity = self._read("dynamics", self.states.shape, x=x, u=u)
        return velocity, self._read("reward", (), x=x, u=u)

    def observation(self, x: jax.Array) -> jax.Array:
        return self._evaluate("observe", x=x).ravel().astype(x.dtype) if self.has("observe") else x

    def is_over(self, x: jax.Array) -> Any:
        return self.has("terminated") and self._read("terminated", (), x=x) != 0

    def reset(self, key: jax.Array) -> jax.Array:
        if (box := self._start_box()) is not None:
            return box.sample(key, self.dtype)
        starts, shape = self._evaluate("start", key=key), self.states.shape
        if starts.ndim == 2 and starts.shape[1:] == shape:
            starts = starts[Discrete(len(starts)).sample(key)]
        return shaped("start", starts, shape, self.dtype)

    def trial_starts(self) -> jax.Array:
        """The states from which policies are scored. They are the same in every run."""
        if (box := self._start_box()) is not None:
            return jnp.asarray(spread(box, self.dtype, TRIALS))
        return jax.vmap(self.reset)(jax.random.split(jax.random.key(0), TRIALS))

    def step(self, state: jax.Array, action: jax.Array, key: jax.Array) -> Transition:
        return self._step(state, action, partial(jax.random.normal, key))

    def coin_step(self, state: jax.Array, action: jax.Array, key: jax.Array) -> Transition:
        """A step whose dW is ±√dt. It has the same mean and covariance, and far less noise in V."""
        return self._step(state, action, partial(jax.random.rademacher, key))

    def _step(self, state: jax.Array, action: jax.Array, draw: Any) -> Transition:
        x, (low, high) = jnp.asarray(state, self.dtype), self.states.bounds(self.dtype)
        dt, gamma, tolerance = cast_reals((self.dt, self.gamma, self.tolerance), self.dtype)
        drift, rate = mean_rates(
            lambda x: self.rates(x, action), x, dt, gamma, high - low, tolerance
        )

        def outcome(velocity: jax.Array) -> Transition:
            end, paid = x + dt * velocity, rate
            is_over = self.is_over(end)
            if self.has("terminal_reward"):
                bonus = discount(gamma, dt) * self._final_reward(end) / jnp.where(dt > 0, dt, 1)
                paid += jnp.where(is_over, bonus, 0)
            return Transition(x, action, paid, end, velocity, dt, gamma, is_over)

        if not self.has("diffusion"):
            return outcome(drift)
        noise = self._noise(x, action, draw) / jnp.sqrt(dt)
        return outcome(drift + noise)._replace(mirror=outcome(drift - noise))

    def ending_ahead(self, x: jax.Array, u: jax.Array, velocity: jax.Array) -> Ending:
        """Where the episode would end a short way along `velocity`, if it would.

        Short steps from random states almost never end one, so this finds the endings for them.
        """
        low, high = self.states.bounds(self.dtype)
        speed = jnp.max(jnp.abs(velocity) / (high - low))
        way = velocity * (_REACH / jnp.where(speed > 0, speed, 1))

        # Several looks along the way find a small goal, which one leap would pass over.
        part = way / _LOOKS
        looks = jnp.arange(1, _LOOKS + 1, dtype=x.dtype)
        first = jax.vmap(lambda n: self.is_over(x + n * part))(looks).argmax().astype(x.dtype)

        def halve(_: Any, both: Any) -> Any:
            middle = (both[0] + both[1]) / 2
            is_over = self.is_over(middle)
            return jnp.where(is_over, both[0], middle), jnp.where(is_over, middle, both[1])

        _, end = jax.lax.fori_loop(
            0, _BISECTIONS, halve, (x + first * part, x + (first + 1) * part)
        )
        is_real = ~self.is_over(x) & self.is_over(end)
        return Ending(end, u, jnp.zeros_like(speed), self._final_reward(end), is_real)

    def _start_box(self) -> Box | None:
        start = self._given("start")
        return self.states if start is None else start if isinstance(start, Box) else None

    def _final_reward(self, x: jax.Array) -> jax.Array:
        is_paid = self.has("terminal_reward")
        return self._read("terminal_reward", (), x=x) if is_paid else jnp.zeros((), self.dtype)

    def _noise(self, x: jax.Array, u: jax.Array, draw: Any) -> jax.Array:
        sigma = self._evaluate("diffusion", x=x, u=u).astype(x.dtype)
        if sigma.ndim == 2 and len(sigma) == x.size:
            return sigma @ draw(sigma.shape[1:], x.dtype)
        sigma = shaped("diffusion", sigma, () if sigma.size == 1 else x.shape, x.dtype)
        return sigma * draw(x.shape, x.dtype)

    def _given(self, name: str) -> Any:
        value, inherited = getattr(self, name), getattr(type(self), name)
        is_method = value is None and isinstance(inherited, types.FunctionType)
        return types.MethodType(inherited, self) if is_method else value

    def _evaluate(self, name: str, **arguments: Any) -> jax.Array:
        given = self._given(name)
        return call(name, given, arguments, self.params) if callable(given) else jnp.asarray(given)

    def _read(self, name: str, shape: tuple[int, ...], **arguments: Any) -> jax.Array:
        return shaped(name, self._evaluate(name, **arguments), shape, self.dtype)


_NEEDS = (("dynamics", "reward"), ("reward", "dynamics"), ("terminal_reward", "terminated"))
