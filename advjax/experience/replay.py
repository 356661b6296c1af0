"""Learning from one system's own past, at a pace set by physical time."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Real, Tree, cast_reals, either, is_traced
from advjax.core.batch import Batch, Ending
from advjax.core.checks import refuse_where, require_positive, whole_number
from advjax.core.host import on_host
from advjax.core.protocols import Environment, Exploration, Learner
from advjax.core.view import STRAYED, View
from advjax.experience.batches import Batched
from advjax.experience.ring import Ring
from advjax.experience.survey import can_terminate, survey, time_scale
from advjax.experience.trajectories import Trajectories

_INTERVALS_PER_TIME_SCALE = 5
_SHORT_EPISODE, _LONG_EPISODE = 60, 500  # intervals
_MOST_STEPS = 2**31 - 1


class Memory(NamedTuple):
    source: Tree
    transitions: Ring
    endings: Ring | None


class Replay(Batched):
    """Follows `source` for `interval` seconds, stores one transition, and replays a batch.

    So what is stored and learned in a second does not depend on dt. Endings are too rare to be
    left to chance: they have a buffer of their own. A trajectory that strays far outside the box
    of states starts again, which is not an ending.

    Args:
        source: trajectories with no time limit get 60 intervals, or 500 if the plant can end.
        interval: it is rounded to whole steps. The default is a fifth of the plant's time scale.
        capacity: how many transitions are kept.
    """

    source: Any = Trajectories()
    interval: Real | None = None
    capacity: int = 2**14
    batch_size: int = 128

    def validate(self) -> None:
        super().validate()
        whole_number("capacity", self.capacity, least=1, most=2**31 - 2)
        if self.interval is not None:
            require_positive("interval", self.interval)

    def check(self, env: Environment) -> None:
        self.source.check(env)
        if self.interval is not None:
            refuse_where(
                f"Replay cannot simulate over {_MOST_STEPS:,} steps of dt in an interval. "
                "For so small a dt, use experience=aj.LikelyStates().",
                lambda interval, dt: interval > _MOST_STEPS * dt,
                self.interval,
                env.dt,
            )

    def paced_for(self, env: Environment) -> Self:
        """A copy with the durations that were left open filled in."""
        interval, source = self.interval, self.source
        if interval is None:
            interval = _default_interval(env)
        if isinstance(source, Trajectories) and source.episode_seconds is None:
            # Endings may take long to show. Without them, fresh starts teach more.
            seconds = (_LONG_EPISODE if can_terminate(env) else _SHORT_EPISODE) * interval
            source = source.replace(episode_seconds=seconds)
        return self.replace(interval=interval, source=source)

    def seconds_per_step(self, env: Environment) -> Real:
        return env.dt * self._steps(env)

    def init(self, env: Environment, exploration: Exploration, key: jax.Array) -> Memory:
        x, u = env.states.sample(key, env.dtype), env.actions.sample(key, env.dtype)
        step = env.transition(x, u, key)
        step, can_end = _arrays(step, env), step.terminated is not False
        return Memory(
            self.source.init(env, exploration, key),
            Ring.empty(step, self.capacity, env.dtype),
            Ring.empty(Ending.of(step), -(-self.capacity // 8), env.dtype) if can_end else None,
        )

    def collect(
        self,
        memory: Memory,
        env: Environment,
        exploration: Exploration,
        learner: Learner,
        state: Tree,
        key: jax.Array,
    ) -> tuple[Memory, Any]:
        walk_key, restart_key, sample_key, endings_key = jax.random.split(key, 4)

        def advance(index: Any, carry: Tree) -> Tree:
            key = jax.random.fold_in(walk_key, index)
            source, step = self.source.collect(carry[0], env, exploration, learner, state, key)
            step = _arrays(step, env)
            return source, step, carry[2] and either(step.terminated, Ending.of(step), carry[2])

        shapes = jax.eval_shape(advance, 0, (memory.source, None, None))[1]
        blank = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)
        start = memory.source, blank, memory.endings and Ending.of(blank)
        steps = jnp.asarray(self._steps(env), jnp.int32)
        source, step, ending = jax.lax.fori_loop(jnp.int32(0), steps, advance, start)

        is_near = View.of(env).is_within(step.state, STRAYED)
        fresh = self.source.init(env, exploration, restart_key)
        source = either(is_near, source, _arrays(fresh, env))
        transitions, endings = memory.transitions.add(step, is_near), None
        drawn = transitions.sample(step, self.batch_size, sample_key)
        batch = Batch(drawn, jnp.full(self.batch_size, transitions.added > 0), survey=survey(env))
        if memory.endings:
            endings = memory.endings.add(ending, ending.is_real)
            count = -(-self.batch_size // 4)
            batch = batch._replace(endings=endings.sample(ending, count, endings_key))
        return Memory(source, transitions, endings), batch

    def _steps(self, env: Environment) -> Real:
        """Halves round up, even where float32 makes them a little less."""
        steps = (self.interval / env.dt + 0.501) // 1
        return steps + (steps == 0)


def _arrays(tree: Tree, env: Environment) -> Tree:
    return jax.tree.map(jnp.asarray, cast_reals(tree, env.dtype))


def _default_interval(env: Environment) -> Real:
    """1, 2 or 5 times a power of ten, so that it is a whole number of the usual steps."""
    if is_traced(env):
        return time_scale(env) / _INTERVALS_PER_TIME_SCALE
    seconds = float(on_host(time_scale, env))
    if not np.isfinite(seconds) or seconds <= 0:
        raise ValueError("The dynamics must be finite throughout the box of states")
    power, third = divmod(round(3 * np.log10(seconds / _INTERVALS_PER_TIME_SCALE)), 3)
    return float(f"{(1, 2, 5)[third]}e{power}")
