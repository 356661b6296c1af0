"""A hand-written CUDA kernel through CuPy: one thread a learner, its weights in registers."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.rivals.problem import THRESHOLD, constants

SOURCE = """
typedef unsigned long long word;

extern "C" __global__ void advance(
    real *w, word *counters, real *errors, const real *numbers, int learners, int steps) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, own = min(i, learners - 1);
  real dt = numbers[0], alpha = numbers[1], xx = numbers[2], xu = numbers[3], uu = numbers[4];
  real g = numbers[5], k1 = numbers[6], one = 1, scale = one / 2147483648u;
  real a = w[own], b = w[learners + own], c = w[2 * learners + own];
  word counter = counters[own];
  real *trace = errors + (size_t)(i / 32) * steps;  // one row a warp
  for (int step = 0; step < steps; step++) {
    word z = counter += 0x9E3779B97F4A7C15ull;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ull;
    z = (z ^ z >> 27) * 0x94D049BB133111EBull;
    z ^= z >> 31;
    real x = (int)(z >> 32) * scale, gain = b / (c + c), error = i == own ? fabs(gain - k1) : 0;
    real u = z & 1 ? (int)z * scale : fmin(fmax(-gain * x, -one), one);
    real y = x + dt * u, v = fmin(fmax(-gain * y, -one), one);
    real here = (xx - a) * x * x + (xu - b) * x * u + (uu - c) * u * u;
    real change = alpha * (here + g * (a * y * y + b * y * v + c * v * v));
    a += change * x * x, b += change * x * u, c = -fabs(c + change * u * u);
    for (int gap = 16; gap; gap /= 2) error += __shfl_down_sync(0xffffffff, error, gap);
    if (i % 32 == 0) trace[step] = error;
  }
  if (i == own) w[i] = a, w[learners + i] = b, w[2 * learners + i] = c, counters[i] = counter;
}
"""
_BLOCK = 128


def q_learning(
    dt: float,
    alpha: float,
    learners: int,
    steps: int,
    dtype: str = "float64",
    threshold: float = THRESHOLD,
) -> Callable[[], Any]:
    import cupy

    real = {"float64": "double", "float32": "float"}[dtype]
    advance = cupy.RawKernel(f"typedef {real} real;{SOURCE}", "advance")
    numbers = cupy.asarray([dt, alpha, *constants(dt)], dtype)
    blocks = math.ceil(learners / _BLOCK)
    warps = blocks * _BLOCK // 32

    def job() -> tuple[float, float]:
        random = cupy.random.RandomState(0)
        w = random.uniform(-1e-4, 1e-4, (3, learners), dtype)
        w[2] = -cupy.abs(w[2])
        counters = random.randint(0, 2**63 - 1, learners, np.int64)
        done = 0
        while done < steps:
            chunk = min(steps - done, max(32, min(done // 4, 2**25 // warps, 2**18)))
            errors = cupy.empty((warps, chunk), dtype)
            advance(
                (blocks,),
                (_BLOCK,),
                (w, counters, errors, numbers, np.int32(learners), np.int32(chunk)),
            )
            learned = errors.sum(0).get() / learners < threshold
            if learned.any():
                return (done + learned.argmax()) * learners, done + learned.argmax()
            done += chunk
        return steps * learners, math.nan

    return job
