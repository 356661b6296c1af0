"""A gymnax environment, with its state as one vector."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import is_real
from advjax.core.checks import missing_extra
from advjax.core.spaces import Box, Discrete

_WALKS, _WALK_STEPS = 64, 200
_UNBOUNDED = 1e30
_REQUIREMENT = "gymnax>=1,<2"


class Game(NamedTuple):
    """gymnax's environment and parameters, and the shapes of its state's fields but `time`."""

    env: Any
    params: Any
    blank: Any

    @classmethod
    def of(cls, source: Any) -> Self:
        return cls(*_open(source))

    @property
    def fields(self) -> dict[str, Any]:
        return _fields(self.blank)

    @property
    def actions(self) -> Box | Discrete:
        space = self.env.action_space(self.params)
        if hasattr(space, "n"):
            return Discrete(space.n)
        if not hasattr(space, "low"):
            raise TypeError(f"{self.env.name}'s actions must be Discrete or a Box; got {space!r}")
        return Box(*(np.broadcast_to(b, space.shape).ravel() for b in (space.low, space.high)))

    def with_params(self, changes: Mapping[str, Any]) -> Self:
        return self._replace(params=self.params.replace(**changes))

    def flatten(self, state: Any) -> jax.Array:
        return _vector(list(_fields(state).values()))

    def unflatten(self, x: jax.Array, time: Any = 0) -> Any:
        leaves, structure = jax.tree.flatten(list(self.fields.values()))
        parts = jnp.split(x, np.cumsum([leaf.size for leaf in leaves])[:-1])
        shaped = [part.reshape(leaf.shape) for part, leaf in zip(parts, leaves, strict=True)]
        values = dict(zip(self.fields, jax.tree.unflatten(structure, shaped), strict=True))
        return self.blank.replace(**values, time=time)

    def reset(self, key: jax.Array) -> jax.Array:
        return self.flatten(self.env.reset_env(key, self.params)[1])

    def observe(self, x: jax.Array, time: Any = 0) -> jax.Array:
        state = self.unflatten(x, time)
        return _vector(self.env.observe(jax.random.key(0), state, None, self.params))

    def step(self, x: jax.Array, u: jax.Array, key: jax.Array, time: Any = 0) -> Any:
        """The successor, the reward and `terminated`. Unlike `step`, `step_env` never resets."""
        u = jnp.reshape(u, self.env.action_space(self.params).shape)
        _, state, reward, ended, _ = self.env.step_env(key, self.unflatten(x, time), u, self.params)
        return self.flatten(state), jnp.reshape(reward, ()), jnp.reshape(ended, ()).astype(bool)

    def explore(self) -> Box:
        """The box of states: gymnax's bounds where finite, or else what random actions reach."""
        actions = self.actions

        def once(x: jax.Array, each: Any) -> Any:
            action_key, step_key, reset_key = jax.random.split(each[0], 3)
            u = actions.sample(action_key)
            first, later = (
                (*self.step(x, u, step_key, time), self.observe(x, time)) for time in (0, each[1])
            )
            is_same = jnp.allclose(_vector(first), _vector(later))
            return jnp.where(first[2], self.reset(reset_key), first[0]), (first[0], is_same)

        def walk(key: jax.Array) -> Any:
            keys = jax.random.split(key, _WALK_STEPS + 1)
            times = np.linspace(0, self.params.max_steps_in_episode, _WALK_STEPS).astype(np.int32)
            return jax.lax.scan(once, self.reset(keys[0]), (keys[1:], times))[1]

        walks = jax.jit(lambda: jax.vmap(walk)(jax.random.split(jax.random.key(0), _WALKS)))
        seen, is_same = map(np.asarray, walks())
        if not is_same.all():
            raise ValueError(
                f"{self.env.name} depends on its state's `time`, which advjax keeps out of the "
                "state, so that a time limit is never learned as an ending"
            )
        low, high = seen.min((0, 1)), seen.max((0, 1))
        stated = self._stated_bounds()
        is_stated = (np.abs(stated) < _UNBOUNDED).all(0) & (stated[0] < stated[1])
        return Box(*np.where(is_stated, stated, [low - (low == high), high + (low == high)]))

    def _stated_bounds(self) -> np.ndarray:
        try:
            spaces = self.env.state_space(self.params).spaces
        except (NotImplementedError, AttributeError):
            spaces = {}
        columns = []
        for name, field in self.fields.items():
            size = sum(leaf.size for leaf in jax.tree.leaves(field))
            both = [np.ravel(getattr(spaces.get(name), end, np.inf)) for end in ("low", "high")]
            columns.append([np.resize(bound, size) for bound in both])
        return np.hstack(columns)


@functools.lru_cache(maxsize=64)
def _open(source: Any) -> tuple[Any, Any, Any]:
    try:
        import gymnax
        from gymnax.environments.environment import Environment
    except ImportError as error:
        raise missing_extra("Gymnax", "gymnax", _REQUIREMENT) from error
    if not hasattr(Environment, "is_truncated"):
        raise ImportError(
            "gymnax before 1.0 does not tell terminated from truncated. "
            f'Run pip install "{_REQUIREMENT}".'
        )
    with jax.ensure_compile_time_eval():  # This is cached, so it must hold no tracers.
        env = gymnax.make(source)[0] if isinstance(source, str) else source()
        if not isinstance(env, Environment):
            raise TypeError(
                f"game must be a gymnax name or environment, without wrappers; got {env!r}"
            )
        params = env.default_params
    blank = jax.eval_shape(lambda: env.reset_env(jax.random.key(0), params)[1])
    for name, field in _fields(blank).items():
        if not all(map(is_real, jax.tree.leaves(field))):
            raise TypeError(
                f"{env.name}'s state must be real numbers, since learning follows its velocity, "
                f"and `{name}` is not. For a small discrete problem, use aj.FiniteMDP."
            )
    return env, params, blank


def _fields(state: Any) -> dict[str, Any]:
    return {f.name: getattr(state, f.name) for f in dataclasses.fields(state) if f.name != "time"}


def _vector(tree: Any) -> jax.Array:
    return jnp.concatenate([jnp.ravel(leaf) for leaf in jax.tree.leaves(tree)])
