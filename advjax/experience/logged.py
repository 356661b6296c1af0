"""Experience that was recorded earlier, at whatever times."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Real, Tree, cast_reals
from advjax.core.batch import Batch, Ending
from advjax.core.protocols import Environment, Exploration, Learner
from advjax.core.spread import PROBES
from advjax.core.time import discount, discount_slope
from advjax.core.transition import Transition
from advjax.experience.batches import Batched
from advjax.experience.log_reading import check_fits, read_log
from advjax.experience.ring import draw_indices
from advjax.experience.survey import or_one

_COLUMNS = ("times", "states", "actions", "rewards", "episodes", "terminated", "terminal_rewards")


class Logged(Batched):
    """Replays a log. Row i says that at `times[i]`, in `states[i]`, `actions[i]` was applied.

    That action is held until the next row, and earns `rewards[i]` a second on average meanwhile.
    The last row needs no action or reward. Velocities are worked out in float64 whatever the run's
    dtype, so time stamps may be large, and steps uneven. Angles must not be wrapped.

    Args:
        times: seconds or dates for each row, or one number for a constant step.
        episodes: a label for each row. No step is made between rows whose labels differ.
        terminated: for each row, whether its state ended an episode. Not for time limits.
        terminal_rewards: what those endings were worth: one number, or one for each row.

    >>> log = Logged(times=[0, 0.5, 2], states=[0, 1, 4], actions=[2, 2], rewards=[0, -1])
    >>> log.steps["velocity"].tolist()
    [[2.0], [2.0]]
    """

    times: Any = None
    states: Any = None
    actions: Any = None
    rewards: Any = None
    _: dataclasses.KW_ONLY
    episodes: Any = None
    terminated: Any = None
    terminal_rewards: Any = None
    batch_size: int = 128
    steps: Any = dataclasses.field(default=None, repr=False)
    """The columns above, turned into steps. Only these are kept."""

    def __post_init__(self) -> None:
        columns = {name: getattr(self, name) for name in _COLUMNS}
        if self.steps is None or any(column is not None for column in columns.values()):
            vars(self).update(dict.fromkeys(_COLUMNS), steps=read_log(**columns))
        super().__post_init__()

    def __repr__(self) -> str:
        return f"Logged({self.steps['dt'].shape[-1]:,} steps)"

    def check(self, env: Environment) -> None:
        check_fits(self.steps, env)

    def init(self, env: Environment, exploration: Exploration, key: jax.Array) -> Tree:
        return ()

    def collect(
        self,
        memory: Tree,
        env: Environment,
        exploration: Exploration,
        learner: Learner,
        state: Tree,
        key: jax.Array,
    ) -> tuple[Tree, Any]:
        def at_random(count: int, size: int) -> jax.Array:
            return draw_indices(jax.random.fold_in(key, count), count, size)

        def fixed(count: int, size: int) -> np.ndarray:
            return np.random.default_rng(0).integers(size, size=count)

        batch = self._batch(env, at_random, self.batch_size)
        return memory, batch._replace(survey=self._batch(env, fixed, PROBES))

    def _batch(self, env: Environment, choose: Any, count: int) -> Batch:
        index = choose(count, len(self.steps["dt"]))
        steps = self._rows(env, index)
        speed, dt = steps["velocity"], steps["dt"]
        transitions = Transition(
            steps["state"],
            steps["action"],
            steps["reward"] * _mean_discount(env.gamma, dt),
            steps["state"] + speed * dt[:, None],
            speed,
            dt,
            env.gamma,
        )
        batch = Batch.of(cast_reals(transitions, env.dtype))
        if "last" not in self.steps:
            return batch
        last = jnp.asarray(self.steps["last"])
        has_ended = last.at[jnp.searchsorted(last, index)].get(mode="clip") == index
        batch = batch._replace(transitions=batch.transitions._replace(terminated=has_ended))
        ends = self._rows(env, last[choose(count // 4 + 1, len(last))])
        dt = ends["dt"]
        reward = ends["reward"] * _mean_discount(env.gamma, dt) * dt
        reward += discount(env.gamma, dt) * ends["bonus"]
        return batch._replace(endings=Ending(ends["state"], ends["action"], dt, reward, dt > 0))

    def _rows(self, env: Environment, index: Any) -> dict[str, jax.Array]:
        columns = {name: column for name, column in self.steps.items() if name != "last"}
        rows = cast_reals({k: jnp.asarray(v)[index] for k, v in columns.items()}, env.dtype)
        is_index = not env.actions.shape
        return rows | {"action": rows["action"][:, 0].astype(jnp.int32)} if is_index else rows


def _mean_discount(gamma: Real, dt: jax.Array) -> jax.Array:
    """The mean of γ^t over a step."""
    return jnp.where(gamma < 1, discount_slope(gamma, dt) / or_one(jnp.log(gamma)), 1)
