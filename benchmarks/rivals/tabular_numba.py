"""Q-learning on FrozenLake, tuned by hand: one inline draw a step, four actions, no branches.

Stepping several learners in turn lets the processor overlap their lookups.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from benchmarks.rivals.finite_problems import ALPHA, EPSILON, GAMMA, lake, tables

U = np.uint64


@numba.njit(fastmath=True)
def _learn(learners: int, steps: int, together: int, problem: Any) -> int:
    edges, successors, rewards, ends = problem
    Q, episodes, counter = np.zeros((learners, 64, 4)), 0, U(0)
    for first in range(0, learners, together):
        states = np.zeros(together, np.int64)
        for _ in range(steps):
            for lane in range(together):
                i, x = first + lane, states[lane]
                counter += U(0x9E3779B97F4A7C15)
                z = (counter ^ (counter >> U(30))) * U(0xBF58476D1CE4E5B9)
                z = (z ^ (z >> U(27))) * U(0x94D049BB133111EB)
                z ^= z >> U(31)
                least = max(max(Q[i, x, 0], Q[i, x, 1]), max(Q[i, x, 2], Q[i, x, 3]))
                if z & U(0xFFFF) < U(EPSILON * 2**16):
                    least = -1e300
                c0 = np.int64(Q[i, x, 0] >= least)
                c1 = c0 + (Q[i, x, 1] >= least)
                c2 = c1 + (Q[i, x, 2] >= least)
                k = np.int64((z >> U(16)) & U(0xFFFF)) * (c2 + (Q[i, x, 3] >= least)) >> 16
                u = np.int64(c0 <= k) + (c1 <= k) + (c2 <= k)
                pair, ticket = 4 * x + u, z >> U(32)
                j = np.int64(ticket >= edges[pair, 0]) + (ticket >= edges[pair, 1])
                y, ended = successors[pair, j], ends[pair, j]
                best = max(max(Q[i, y, 0], Q[i, y, 1]), max(Q[i, y, 2], Q[i, y, 3]))
                target = rewards[pair, j] + (0.0 if ended else GAMMA * best)
                Q[i, x, u] += ALPHA * (target - Q[i, x, u])
                states[lane] = 0 if ended else y
                episodes += ended
    return episodes


def q_learning(learners: int, steps: int, together: int) -> Callable[[], Any]:
    assert learners % together == 0
    chances, *rest = (table.reshape(256, 3) for table in tables(lake()))
    problem = ((chances.cumsum(1) * 2**32).astype(U), *rest)
    return lambda: (learners * steps, _learn(learners, steps, together, problem) / learners)
