"""Reads the matrices of a linear quadratic problem, and checks that it has an optimum."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Real, is_traced
from advjax.core.checks import require

_ROUNDING = 1e-12


def read_matrix(name: str, value: Any, rows: int | None, columns: int | None) -> Any:
    """`value` as a matrix of the given size, where None is free.

    A flat list is one column, or the diagonal if the matrix is square. There, one number stands
    for that multiple of the identity.
    """
    xp: Any = jnp if is_traced(value) else np
    try:
        matrix = xp.array(value, float)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a matrix of real numbers; got {value!r}") from None
    require(name, matrix, np.isfinite, "finite")
    given = matrix.shape
    if matrix.ndim < 2 and rows is not None and rows == columns:
        matrix = xp.diag(matrix) if matrix.ndim else matrix * xp.eye(rows)
    elif matrix.ndim < 2:
        matrix = matrix.reshape((1, -1) if rows == 1 else (-1, 1))
    if rows is None:
        if matrix.shape != (len(matrix),) * 2 or not matrix.size:
            raise ValueError(f"{name} must be a square matrix; got shape {given}")
    elif matrix.shape != (rows, columns or matrix.shape[-1]) or not matrix.size:
        raise ValueError(f"{name} must have shape ({rows}, {columns or 'any'}); got shape {given}")
    return matrix


def require_definite(name: str, matrix: np.ndarray, strictly: bool) -> None:
    # With a unit diagonal, the test is the same in any units.
    scale = np.sqrt(np.where(matrix.diagonal() == 0, 1, np.abs(matrix.diagonal())))
    scaled = matrix / np.outer(scale, scale)
    if np.abs(scaled - scaled.T).max() > 1e-6:
        raise ValueError(f"{name} must be symmetric; got {matrix.tolist()}")
    if np.linalg.eigvalsh(scaled)[0] <= (_ROUNDING if strictly else -1e3 * _ROUNDING):
        raise ValueError(
            f"{name} must be positive {'definite' if strictly else 'semidefinite'}; "
            f"its least eigenvalue is {np.linalg.eigvalsh(matrix)[0]:g}"
        )


def require_optimum(A: np.ndarray, B: np.ndarray, Q: np.ndarray, gamma: Real, dt: Real) -> None:
    """Raise unless every mode that outgrows the discount can be steered, and has a cost."""
    from scipy.linalg import expm, matrix_balance

    A, (units, _) = matrix_balance(A, permute=False, separate=True)
    B, Q = B / units[:, None], Q * np.outer(units, units)
    gamma, dt = (np.ravel(cells) for cells in np.broadcast_arrays(gamma, dt))
    # The cost of a mode grows twice as fast as the mode.
    limit = -np.log(gamma) / 2 - _ROUNDING * np.linalg.norm(A)
    for modes, fault in (
        (_out_of_reach(A, B), "not stabilisable: no action moves"),
        (_out_of_reach(A.T, Q), "not detectable: Q puts no cost on"),
    ):
        for mode in modes[modes.real >= limit.min()]:
            raise ValueError(
                f"The system is {fault} the mode of A with eigenvalue {mode:.6g}, "
                f"which does not die away at gamma={gamma.max():g}"
            )

    # Holding the input loses control only when a step lasts whole turns of some oscillation.
    modes, n = np.linalg.eigvals(A), len(A)
    frequencies = np.abs(np.subtract.outer(modes.imag, np.append(modes.imag, 0))).ravel()
    turns = np.outer(dt, frequencies) / (2 * np.pi)
    aliased = ((turns > 0.5) & (np.abs(turns - np.round(turns)) < 1e-9)).any(axis=1)
    for step, least in set(zip(dt[aliased], limit[aliased], strict=True)):
        flow = expm(step * np.block([[A, B], [np.zeros((B.shape[1], n + B.shape[1]))]]))
        steering = flow[:n, n:] / (step * np.linalg.norm(B) or 1)
        for pole in np.exp(step * modes[modes.real >= least]):
            pencil = np.hstack([flow[:n, :n] - pole * np.eye(n), steering])
            if np.linalg.svd(pencil, compute_uv=False)[-1] < 1e-8 * abs(pole):
                raise ValueError(
                    f"The system is not stabilisable at dt={step:g}: the step is in time with an "
                    "oscillation of A, so a held action cannot damp it. Choose another dt."
                )


def _out_of_reach(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """The eigenvalues of the part of A that B cannot reach, by the staircase reduction."""
    lengths, size = np.linalg.norm(B, axis=0), np.linalg.norm(A)
    B, floor = B / np.where(lengths > 0, lengths, 1), _ROUNDING
    while len(A):
        basis, strengths, _ = np.linalg.svd(B)
        reached = np.count_nonzero(strengths > floor)
        if not reached:
            break
        A = basis.T @ A @ basis
        A, B, floor = A[reached:, reached:], A[reached:, :reached], _ROUNDING * size
    return np.linalg.eigvals(A)
