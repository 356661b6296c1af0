"""Grid worlds, drawn in text."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from advjax.core.checks import require, require_fraction
from advjax.envs.finite.model import Entries, Model, build_model

ARROWS = "←↓→↑"
"""The actions, in the order of Gymnasium's FrozenLake."""
_MOVES = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])
_KNOWN = ".F#SGH"


def read_grid(
    text: Any, rewards: Mapping[str, float] | None, step_reward: float, slip: float, terminal: str
) -> tuple[Model, str]:
    """The model, and the map in its plain form."""
    require_fraction("slip", slip)
    require("step_reward", step_reward, np.isfinite, "finite")
    rewards = {"G": 1.0, **(rewards or {})}
    cells = _cells(text, {*_KNOWN, *rewards, *terminal})
    (height, width), flat = cells.shape, cells.ravel()
    gains = np.full(flat.size, float(step_reward))
    for symbol, reward in rewards.items():
        if symbol != "G" and symbol not in flat:
            raise ValueError(f"rewards names {symbol!r}, which is not in the grid")
        require(f"rewards[{symbol!r}]", reward, np.isfinite, "finite")
        gains[flat == symbol] += reward

    state, action, veer = (axis.ravel() for axis in np.indices((flat.size, 4, 3)))
    move = _MOVES[(action + veer - 1) % 4]
    row = np.clip(state // width + move[:, 0], 0, height - 1)
    target = row * width + np.clip(state % width + move[:, 1], 0, width - 1)
    successors = np.where(flat[target] == "#", state, target)
    chances = np.where(veer == 1, 1.0 - slip, slip / 2)
    ends = np.zeros(len(state), bool)
    entries = Entries(state * 4 + action, successors, chances, gains[successors], ends)

    is_start = flat == "S"
    start = is_start / is_start.sum() if is_start.any() else None
    model = build_model((flat.size, 4), entries, start, np.isin(flat, [*terminal, "#"]), None)
    return model, "\n".join(map("".join, cells)).replace("F", ".")


def _cells(text: Any, known: set[str]) -> np.ndarray:
    lines = text.splitlines() if isinstance(text, str) else map("".join, text)
    rows = [row for line in lines if (row := "".join(line.split()))]
    if not rows:
        raise ValueError("The grid is empty; draw it with . # S G and H, one line to a row")
    for number, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise ValueError(
                f"Row {number} of the grid has {len(row)} cells, and row 0 has {len(rows[0])}. "
                "Spaces are ignored: write an empty cell as a dot."
            )
        for column, symbol in enumerate(row):
            if symbol not in known:
                raise ValueError(
                    f"Unknown symbol {symbol!r} at row {number}, column {column} of the grid. "
                    "Use . # S G and H, or name it in rewards= or terminal=."
                )
    return np.array([list(row) for row in rows])
