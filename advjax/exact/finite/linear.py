"""Sparse linear systems, whose graph may be anything from a corridor to a tangle."""

from typing import Any

import numpy as np

from advjax.exact.finite.bellman import Bellman, Values

_ALWAYS_FACTORED = 400
_MOST_ITERATIONS = 300


class LinearSolver:
    """Iterates, and factorises once that has failed.

    A tangled graph mixes fast, so iteration works where factors would fill in. A corridor or a
    grid mixes slowly, and has sparse factors.
    """

    def __init__(self) -> None:
        self._iterates = True

    def load(self, matrix: Any) -> "LinearSolver":
        self._matrix, self._factors = matrix, None
        return self

    def solve(self, vector: np.ndarray) -> np.ndarray:
        from scipy import sparse
        from scipy.sparse import linalg

        if not (scale := np.abs(vector).max(initial=0)):
            return np.zeros(len(vector))
        # With one jump from each state, the factors never fill in.
        is_small = len(vector) <= _ALWAYS_FACTORED or self._matrix.nnz <= 2 * len(vector)
        if self._iterates and not is_small:
            jacobi = sparse.diags_array(1 / self._matrix.diagonal())
            with np.errstate(all="ignore"):
                answer, _ = linalg.bicgstab(
                    self._matrix, vector / scale, rtol=1e-9, maxiter=_MOST_ITERATIONS, M=jacobi
                )
                self._iterates = np.abs(self._matrix @ answer - vector / scale).max() < 1e-5
            if self._iterates:
                return answer * scale
        if self._factors is None:
            try:
                self._factors = linalg.splu(self._matrix.tocsc())
            except RuntimeError:
                raise ValueError(
                    "The horizon, 1/(1 − gamma^dt) steps or an episode, is too long to solve in "
                    "float64. Use a lower gamma or a longer dt, or average_reward."
                ) from None
        return self._factors.solve(vector)  # type: ignore[attr-defined]

    def refined(self, vector: np.ndarray) -> np.ndarray:
        answer = np.zeros(len(vector))
        for _ in range(3):
            answer += self.solve(vector - self._matrix @ answer)
        return answer

    def values(self, chain: Bellman) -> Values:
        """The values of a Markov chain, to the last digits."""
        self.load(chain.matrix())
        values = Values(0.0, np.zeros(chain.states))
        for _ in range(4):
            values = values.plus(self.solve(chain.residuals(values)))
        return values
