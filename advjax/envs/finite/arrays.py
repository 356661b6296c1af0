"""Reading arrays in pymdptoolbox's conventions."""

from typing import Any

import numpy as np

from advjax.envs.finite.model import Entries, Model, build_model


def read_arrays(P: Any, R: Any, start: Any, terminal: Any, available: Any) -> Model:
    matrices = square_matrices("P", P)
    actions = len(matrices)
    shape = matrices[0].shape[0], actions
    rewards = _like_p("R", R, shape) if is_by_transition(R) else rewards_by_pair("R", R, shape)
    ends = None
    if is_by_transition(terminal):
        ends, terminal = _like_p("terminal", terminal, shape), None

    def entries_of(action: int) -> Entries:
        matrix = matrices[action].tocoo()
        x, y = matrix.row, matrix.col
        return Entries(
            x * actions + action,
            y,
            matrix.data,
            _at(rewards[action], x, y) if isinstance(rewards, list) else rewards[x, action],
            np.zeros(len(x), bool) if ends is None else _at(ends[action], x, y) != 0,
        )

    entries = Entries(*map(np.concatenate, zip(*map(entries_of, range(actions)), strict=True)))
    return build_model(shape, entries, start, terminal, available)


def is_by_transition(value: Any) -> bool:
    """Whether `value` is one matrix for each action."""
    if isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object):
        return len(value) > 0 and _is_matrix(value[0])
    return np.ndim(value) == 3


def _is_matrix(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(np.iterable, value))
    return np.ndim(value) == 2


def square_matrices(name: str, value: Any) -> list[Any]:
    """A sparse [states, states] matrix for each action."""
    from scipy import sparse

    layout = f"{name} must have shape [actions, states, states], or be a list of square matrices"
    if sparse.issparse(value) and value.ndim == 3:
        value = [value[action] for action in range(value.shape[0])]
    if sparse.issparse(value) or not hasattr(value, "__len__") or not len(value):
        raise ValueError(f"{layout}; got {type(value).__name__} of shape {list(np.shape(value))}")
    matrices: list[Any] = []
    for action, matrix in enumerate(value):
        if not sparse.issparse(matrix):
            matrix = _numbers(f"{name} for action {action}", matrix)
        states = matrices[0].shape[0] if matrices else max([1, *matrix.shape[-1:]])
        if matrix.shape != (states, states):
            hint = f" For [states, actions, states], pass np.swapaxes({name}, 0, 1)."
            raise ValueError(
                f"{layout}; action {action} has shape {list(matrix.shape)}, not "
                f"{[states, states]}.{hint * (len(value) == states and matrix.ndim == 2)}"
            )
        matrices.append(sparse.csr_array(matrix, dtype=float))
    return matrices


def rewards_by_pair(name: str, value: Any, shape: tuple[int, int]) -> np.ndarray:
    """[states, actions], from that or from one number for each state."""
    array = _numbers(name, value.toarray() if hasattr(value, "toarray") else value)
    if array.shape not in (shape, shape[:1], (shape[0], 1)):
        hint = f" For [actions, states], pass {name}.T." * (array.shape == shape[::-1])
        raise ValueError(
            f"{name} must have shape [states] or [states, actions] = {list(shape)}; "
            f"got {list(array.shape)}.{hint}"
        )
    return np.broadcast_to(array.reshape(shape[0], -1), shape)


def _like_p(name: str, value: Any, shape: tuple[int, int]) -> list[Any]:
    matrices, (states, actions) = square_matrices(name, value), shape
    if (matrices[0].shape[0], len(matrices)) != shape:
        raise ValueError(
            f"{name} by transition must have P's shape, {[actions, states, states]}; "
            f"got {[len(matrices), *matrices[0].shape]}"
        )
    return matrices


def _at(matrix: Any, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.asarray(matrix[rows, columns]).ravel() if len(rows) else np.zeros(0)


def _numbers(name: str, value: Any) -> np.ndarray:
    try:
        return np.asarray(value, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
