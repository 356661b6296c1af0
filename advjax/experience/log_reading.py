"""Turning a log's columns into steps, and saying what is wrong with them."""

import numbers
from typing import Any

import numpy as np

from advjax.core.arrays import is_traced
from advjax.core.checks import require_positive
from advjax.core.choices import Choices
from advjax.core.protocols import Environment
from advjax.core.spaces import Box
from advjax.experience.survey import can_terminate


def read_log(
    times: Any,
    states: Any,
    actions: Any,
    rewards: Any,
    episodes: Any,
    terminated: Any,
    terminal_rewards: Any,
) -> dict[str, np.ndarray]:
    """A row for each step, and as "last" the positions of any steps that ended an episode."""
    if isinstance(times, numbers.Real):
        require_positive("times", times)
        times = np.arange(len(_column("states", states, None))) * times
    times = _column("times", _seconds(times), None, is_scalar=True)
    rows = len(times)
    states = _column("states", states, rows)
    actions = _column("actions", actions, rows, may_lack_last=True)
    rewards = _column("rewards", rewards, rows, may_lack_last=True, is_scalar=True)
    is_over = np.zeros(rows, bool)
    if terminated is not None:
        is_over = _column("terminated", terminated, rows, is_scalar=True) != 0
    elif terminal_rewards is not None:
        raise ValueError("terminal_rewards needs terminated=, to say which rows earn them")
    is_step = ~is_over[:-1]
    if episodes is not None:
        labels = np.ravel(episodes)
        if len(labels) != rows:
            raise ValueError(f"episodes must have {rows} labels, one a row; got {len(labels)}")
        is_step &= labels[1:] == labels[:-1]

    (first,) = np.nonzero(is_step)
    if not len(first):
        raise ValueError("The log has no steps: it needs two rows in a row from one episode")
    dt = times[first + 1] - times[first]
    if not (dt > 0).all():
        row = first[~(dt > 0)][0]
        raise ValueError(
            f"times must increase within an episode, but rows {row} and {row + 1} have "
            f"{times[row]} and {times[row + 1]}. If an episode starts there, pass episodes=."
        )
    steps = {
        "state": states[first],
        "action": actions[first],
        "reward": rewards[first],
        "velocity": (states[first + 1] - states[first]) / dt[:, None],
        "dt": dt,
    }
    if is_over[first + 1].any():
        bonus = 0 if terminal_rewards is None else terminal_rewards
        bonus = np.full(rows, bonus) if np.ndim(bonus) == 0 else bonus
        bonus = _column("terminal_rewards", bonus, rows, is_scalar=True)
        steps["bonus"] = np.where(is_over, bonus, 0)[first + 1]
        steps["last"] = np.flatnonzero(is_over[first + 1])
    for name, column in steps.items():
        if not (is_fine := np.isfinite(column).reshape(len(column), -1).all(1)).all():
            row = first[~is_fine][0]
            raise ValueError(
                f"The step from row {row} to {row + 1} has a {name} that is not finite"
            )
    return steps


def check_fits(steps: dict[str, Any], env: Environment) -> None:
    for name, space in (("state", env.states), ("action", env.actions)):
        found, wanted = steps[name].shape[1], (*space.shape, 1)[0]
        if found != wanted:
            raise ValueError(f"The log's {name}s have {found} numbers, and the plant's {wanted}")
    if can_terminate(env) and "last" not in steps:
        raise ValueError(
            "The plant's episodes can end, but none in the log does, so nothing shows what an "
            "ending is worth. Mark the rows that ended one with terminated=."
        )
    actions, space = steps["action"], env.actions
    if isinstance(space, Box) or is_traced(actions):
        return
    values = (
        np.array(space.values) if isinstance(space, Choices) else np.arange(space.size)[:, None]
    )
    for action in np.unique(actions, axis=0):
        if not np.isclose(action, values).all(1).any():
            raise ValueError(f"The log's action {action.tolist()} is not in {space!r}")


def _seconds(times: Any) -> Any:
    stamps = np.asarray(times)
    is_clock = stamps.dtype.kind in "mM" and stamps.size
    return (stamps - stamps.flat[0]) / np.timedelta64(1, "s") if is_clock else times


def _column(
    name: str, values: Any, rows: int | None, may_lack_last: bool = False, is_scalar: bool = False
) -> np.ndarray:
    try:
        array = np.asarray(values, float)
    except (TypeError, ValueError):
        array = np.empty(())
    if array.ndim not in (1, 2) or not array.size or (is_scalar and array.size != len(array)):
        each = "a number" if is_scalar else "a number or a vector"
        raise ValueError(f"{name} must hold {each} for each row of the log")
    if rows is not None and len(array) not in (rows, rows - may_lack_last):
        raise ValueError(f"{name} must have {rows} rows, as times does; got {len(array)}")
    return array.ravel() if is_scalar else array.reshape(len(array), -1)
