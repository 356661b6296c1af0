"""Q-learning as a plain compiled loop, with NumPy's generator."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from benchmarks.rivals.problem import THRESHOLD, constants


@numba.njit
def _learn(dt: float, alpha: float, learners: int, steps: int, problem: Any) -> int:
    xx, xu, uu, g, k1 = problem
    np.random.seed(0)
    w = np.random.uniform(-1e-4, 1e-4, (learners, 3))
    for step in range(steps):
        error = 0.0
        for i in range(learners):
            a, b, c = w[i, 0], w[i, 1], -abs(w[i, 2])
            gain = b / (2 * c)
            error += abs(gain - k1)
            x = np.random.uniform(-1, 1)
            u = np.random.uniform(-1, 1) if np.random.random() < 0.5 else min(max(-gain * x, -1), 1)
            y = x + dt * u
            v = min(max(-gain * y, -1), 1)
            target = xx * x * x + xu * x * u + uu * u * u + g * (a * y * y + b * y * v + c * v * v)
            change = alpha * (target - (a * x * x + b * x * u + c * u * u))
            w[i, 0], w[i, 1], w[i, 2] = a + change * x * x, b + change * x * u, c + change * u * u
        if error / learners < THRESHOLD:
            return step
    return steps


def q_learning(dt: float, alpha: float, learners: int, steps: int) -> Callable[[], Any]:
    def job() -> tuple[float, float]:
        count = _learn(float(dt), float(alpha), learners, steps, constants(dt))
        return count * learners, count if count < steps else math.nan

    return job
