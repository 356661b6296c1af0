"""The strongest rival that we can write in Python: Numba, vectorised by hand, on every core.

Learners lie along the fastest axis in cache-sized tiles. One hash gives a step's three draws, the
noise is left out, and threads meet only once a chunk, when the mean error at each step is checked.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import joblib
import numba
import numpy as np

from benchmarks.rivals.problem import THRESHOLD, constants

U = np.uint64
_CHUNK_WORK = 3e7  # learner-steps


@numba.njit(nogil=True, fastmath=True, error_model="numpy")
def _advance(w: Any, counters: Any, counted: Any, steps: int, numbers: Any) -> Any:
    dt, alpha, xx, xu, uu, g, k1, one, scale = numbers
    errors = np.zeros(steps, w.dtype)
    for tile in range(len(w)):
        wa, wb, wc = w[tile, 0].copy(), w[tile, 1].copy(), w[tile, 2].copy()
        counter, weight = counters[tile].copy(), counted[tile].copy()
        for step in range(steps):
            error = one - one
            for i in range(len(wa)):
                counter[i] = z = counter[i] + U(0x9E3779B97F4A7C15)
                z = (z ^ z >> U(30)) * U(0xBF58476D1CE4E5B9)
                z = (z ^ z >> U(27)) * U(0x94D049BB133111EB)
                z ^= z >> U(31)
                x = w.dtype.type(np.int32(z >> U(32))) * scale
                random = w.dtype.type(np.int32(z)) * scale
                a, b, c = wa[i], wb[i], wc[i]
                gain = b / (c + c)
                error += weight[i] * abs(gain - k1)
                u = random if z & U(1) else min(max(-gain * x, -one), one)
                y = x + dt * u
                v = min(max(-gain * y, -one), one)
                here = (xx - a) * x * x + (xu - b) * x * u + (uu - c) * u * u
                change = alpha * (here + g * (a * y * y + b * y * v + c * v * v))
                wa[i], wb[i], wc[i] = (
                    a + change * x * x,
                    b + change * x * u,
                    -abs(c + change * u * u),
                )
            errors[step] += error
        w[tile, 0], w[tile, 1], w[tile, 2], counters[tile] = wa, wb, wc, counter
    return errors


def q_learning(
    dt: float,
    alpha: float,
    learners: int,
    steps: int,
    dtype: str = "float64",
    threshold: float = THRESHOLD,
) -> Callable[[], Any]:
    threads = min(joblib.cpu_count(), math.ceil(learners / 32))
    tiles = threads * math.ceil(learners / threads / 512)
    lanes = 32 * math.ceil(learners / tiles / 32)  # LLVM steps through four vectors at a time
    numbers = tuple(np.array([dt, alpha, *constants(dt), 1, 2**-31], dtype))
    pool = ThreadPoolExecutor(threads)

    def job() -> tuple[float, float]:
        random = np.random.default_rng(0)
        w = random.uniform(-1e-4, 1e-4, (tiles, 3, lanes)).astype(dtype)
        w[:, 2] = -np.abs(w[:, 2])
        counters = random.integers(2**64, size=(tiles, lanes), dtype=U)
        counted = (learners > np.arange(tiles * lanes).reshape(lanes, tiles).T).astype(dtype, "C")
        shares = list(zip(*(np.split(x, threads) for x in (w, counters, counted)), strict=True))
        done = 0
        while done < steps:
            chunk = min(steps - done, max(32, min(done // 4, int(_CHUNK_WORK / learners))))
            futures = [pool.submit(_advance, *share, chunk, numbers) for share in shares]
            learned = sum(future.result() for future in futures) / learners < threshold
            if learned.any():
                return (done + learned.argmax()) * learners, done + learned.argmax()
            done += chunk
        return steps * learners, math.nan

    return job
