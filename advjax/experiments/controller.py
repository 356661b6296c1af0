"""One learner of a result, to call, inspect, run and draw."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Tree, cast_reals, is_traced
from advjax.core.checks import require_positive, unknown, whole_number
from advjax.core.protocols import Environment, Learner
from advjax.core.spaces import Box
from advjax.core.view import View
from advjax.engine.stages import numerics
from advjax.experiments import paths
from advjax.experiments.learned import as_batch
from advjax.experiments.selection import cell_numbers, select
from advjax.experiments.trials import Course, Trial

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

    from advjax.experiments.result import Result

PLOTS = ("value", "advantage", "policy", "rollouts")
_GRID, _ROLLOUTS_DRAWN = 101, 8


class Controller:
    """Call it with one state for one action, or with [..., state] for [..., action].

    It gives NumPy arrays, and works inside `jax.jit`, `vmap` and `jacobian` too.
    """

    def __init__(self, env: Environment, learner: Learner, state: Tree, dtype: Any) -> None:
        self.env, self.learner, self.state, self._dtype = env, learner, state, dtype
        with numerics():
            self._parts = jax.device_put(cast_reals((env, learner, state), dtype))
        self._compiled: dict[str, Callable[..., Any]] = {}

    def __call__(self, states: Any) -> np.ndarray:
        return self._each("act", states)

    def __repr__(self) -> str:
        return f"Controller({type(self.learner).__name__} on {type(self.env).__name__})"

    def value(self, states: Any) -> np.ndarray:
        """The learned V: the discounted reward still to come."""
        return self._each("state_value", states)

    def advantage(self, states: Any, actions: Any) -> np.ndarray:
        """The learned A, in reward per second. One action will do for all the states."""
        return self._each("advantage", states, _batch(actions, self.env.actions, "actions"))

    def rollout(self, starts: Any = None, seconds: Any = None, seed: int = 0) -> "xr.Dataset":
        """States, actions and rewards per second against time; by default, those of the trials.

        After an episode's last state, the numbers are NaN.
        """
        import xarray as xr

        if not self._can_run():
            raise TypeError(f"Rollouts need a Plant with dynamics=; got {self.env!r:.80}")
        if seconds is not None:
            require_positive("seconds", seconds)
        with numerics():
            plant, learner, state = self._parts
            course = jax.jit(lambda plant: Course.of(plant, seconds))(plant)
            starts = plant.trial_starts() if starts is None else as_batch(starts, plant.states)
            keys = jax.random.split(jax.random.key(whole_number("seed", seed)), len(starts))
            trace = jax.vmap(functools.partial(_trace, int(course.steps)), (None, None, None, 0, 0))
            arrays = jax.jit(trace)(course, learner, state, jnp.asarray(starts, self._dtype), keys)
        x, u, reward = map(np.asarray, arrays)
        along = ("trial", "time")
        return xr.Dataset(
            {"state": ((*along, "x"), x), "action": ((*along, "u"), u), "reward": (along, reward)},
            {"time": np.arange(x.shape[1]) * float(course.hold)},
        )

    def plot(
        self,
        what: str | None = None,
        *,
        axes: Any = (0, 1),
        at: Any = None,
        labels: Sequence[str] | None = None,
        ax: Any = None,
    ) -> "Figure":
        """Draw "value", "advantage", "policy" or "rollouts"; by default, all of them.

        Args:
            axes: the two components of the state to draw against.
            at: a state that gives the other components; by default, the middle of the box.
            labels: the name and unit of each component of the state, and then of the action.
        """
        from advjax.plot import control

        if what is not None and what not in PLOTS:
            raise unknown("thing to plot", what, PLOTS)
        if not isinstance(self.env.states, Box):
            raise TypeError("These plots need states in a Box; for a grid world, use aj.plot_grid")
        names = self._labels(labels)
        if what == "rollouts":
            return control.rollouts(self._few_rollouts(), names, ax)
        lines, grid = self._grid(axes, at)
        fields = {
            "value": lambda: self.value(grid)[:, None],
            "advantage": lambda: self._worst_advantage(grid)[:, None],
            "policy": lambda: self(grid).reshape(len(grid), -1),
        }
        has = {"value": "state_value", "advantage": "advantage", "policy": "act"}
        wanted = [what] if what else [name for name in fields if self._has(has[name])]
        runs = self._few_rollouts() if what is None and self._can_run() else None
        return control.maps(lines, grid[0], {n: fields[n]() for n in wanted}, names, runs, ax)

    def _can_run(self) -> bool:
        return hasattr(self.env, "trial_starts") and self.env.has("dynamics")

    def _has(self, method: str) -> bool:
        inherited = getattr(Learner, method, None)
        return getattr(type(self.learner), method, inherited) is not inherited

    def _labels(self, labels: Sequence[str] | None) -> list[str]:
        (n,), m = self.env.states.shape, math.prod(self.env.actions.shape)
        plain = [f"{letter}[{i}]" for letter, size in (("x", n), ("u", m)) for i in range(size)]
        names = list(labels or getattr(self.env, "labels", None) or plain)
        if len(names) != n + m:
            raise ValueError(f"labels must name each of {', '.join(plain)}; got {names}")
        return names

    def _few_rollouts(self) -> "xr.Dataset":
        runs = self.rollout()
        return runs.isel(trial=slice(None, None, max(1, runs.sizes["trial"] // _ROLLOUTS_DRAWN)))

    def _worst_advantage(self, grid: np.ndarray) -> np.ndarray:
        space = self.env.actions
        if isinstance(space, Box):
            corners = np.meshgrid(*zip(space.low, space.high, strict=True))
            actions = np.stack(corners, -1).reshape(-1, *space.shape)
        else:
            actions = np.asarray(getattr(space, "values", range(space.size)))
        return np.min([self.advantage(grid, action) for action in actions], axis=0)

    def _grid(self, axes: Any, at: Any) -> tuple[dict[int, np.ndarray], np.ndarray]:
        box = self.env.states
        size = len(box.low)
        axes = (
            [0] if size == 1 else [whole_number("axes", i, most=size - 1) for i in np.ravel(axes)]
        )
        if len(set(axes)) != len(axes) or len(axes) not in (1, 2):
            raise ValueError(f"axes must name one or two components of the state; got {axes}")
        lines = {axis: np.linspace(box.low[axis], box.high[axis], _GRID) for axis in axes}
        base = np.add(box.low, box.high) / 2 if at is None else as_batch(at, box, "at")[0]
        grid = np.tile(base, (_GRID ** len(axes), 1))
        grid[:, axes] = np.stack(np.meshgrid(*lines.values()), -1).reshape(len(grid), -1)
        return lines, grid

    def _each(self, method: str, states: Any, *actions: Any) -> Any:
        if not self._has(method):
            raise TypeError(f"{type(self.learner).__name__} has no {method}()")
        if method not in self._compiled:
            self._compiled[method] = jax.jit(functools.partial(_apply, method))
        space, shape = self.env.states, _shape(states)
        batch, is_in_jax = _batch(states, space), is_traced(states, actions)
        arrays: Any = jnp if is_in_jax else np
        batches = [batch, *(arrays.broadcast_to(u, (len(batch), *u.shape[1:])) for u in actions)]
        if is_in_jax:  # The caller's trace has its own precision.
            dtype = jax.dtypes.canonicalize_dtype(self._dtype)
            parts: Any = self.env, self.learner, self.state, *batches
            found = _apply(method, *cast_reals(parts, dtype))
        else:
            with numerics():
                found = self._compiled[method](*self._parts, *cast_reals(batches, self._dtype))
        is_flat = space.shape == (1,) and shape[-1:] != (1,)
        leading = (len(batch),) if is_flat else shape[: len(shape) - len(space.shape)]
        return arrays.array(found).reshape((*leading, *found.shape[1:]))[()]


def controller_of(result: "Result", learner: int, where: Mapping[str, Any] | None) -> Controller:
    index = whole_number("learner", learner, most=result.settings["learners"] - 1)
    numbered = select(cell_numbers(result.data["outcome"]), where)
    if numbered.size != 1:
        example = {name: numbered[name].values[0].item() for name in numbered.dims}
        raise ValueError(f"Choose one cell of the sweep, as in where={example}")
    variant = next(each for each in result.learned if numbered.item() in each.cells)
    cell = variant.cells.tolist().index(numbered.item())
    state = jax.tree.map(lambda leaf: leaf[cell, index], variant.parameters())
    swept = {path: v[cell] for path, v in variant.swept.items() if path[0] in ("env", "learner")}
    parts = paths.changed(variant.parts, swept)
    return Controller(parts["env"], parts["learner"], state, result.settings["dtype"])


def _batch(members: Any, space: Any, name: str = "states") -> Any:
    if not is_traced(members):
        return as_batch(members, space, name)
    return jnp.asarray(members).reshape(as_batch(np.zeros(_shape(members)), space, name).shape)


def _shape(members: Any) -> tuple[int, ...]:
    return jnp.asarray(members).shape if is_traced(members) else np.shape(members)


def _apply(method: str, env: Environment, learner: Learner, state: Tree, *batches: Any) -> Any:
    return jax.vmap(functools.partial(getattr(learner.prepare(env), method), state))(*batches)


def _trace(
    steps: int, course: Course, learner: Learner, state: Tree, x: jax.Array, key: jax.Array
) -> Any:
    learner, view = learner.prepare(course.plant), View.of(course.plant)

    def once(both: tuple[Trial, jax.Array], key: jax.Array) -> Any:
        trial, was_over = both
        u = learner.act(state, trial.x)
        after = course.advance(trial._replace(reward=0 * trial.reward), u, key, view)
        shown = jnp.ravel(u).astype(x.dtype), after.reward / course.hold
        row = [jnp.where(trial.has_ended, jnp.nan, each) for each in shown]
        return (after, trial.has_ended), (jnp.where(was_over, jnp.nan, trial.x), *row)

    return jax.lax.scan(once, (course.start(x), jnp.array(False)), jax.random.split(key, steps))[1]
