"""Steps to learn, and times, for the figures in docs/linear-quadratic.md.

python benchmarks/linear_quadratic.py [systems] [tables] [times]
"""

import sys
import time

import numpy as np

import advjax as aj

REACTOR = (
    [
        [1.38, -0.2077, 6.715, -5.676],
        [-0.5814, -4.29, 0, 0.675],
        [1.067, 4.273, -6.654, 5.893],
        [0.048, 4.273, 1.343, -2.104],
    ],
    [[0, 0], [5.679, 0], [1.136, -3.146], [1.136, 0]],
)
LEARNERS = aj.AdvantageUpdating(), aj.LeastSquaresAdvantage()


def random_system(seed, states=4, actions=2):
    draw = np.random.default_rng(seed).normal
    return draw(size=(states, states)) * 2 / states**0.5, draw(size=(states, actions))


def steps_to_learn(env, learner, over, tolerance, **options):
    until = aj.below("policy_error", tolerance)
    result = aj.run(env, learner, over=over, until=until, progress=False, **options)
    return result.steps_to_learn


def systems():
    problems = {"double integrator": ([[0, 1], [0, 0]], [0, 1]), "batch reactor": REACTOR}
    problems |= {f"random {seed}": random_system(seed) for seed in range(4)}
    for name, (A, B) in problems.items():
        for learner in LEARNERS:
            env, over = aj.LinearQuadratic(A, B, Q=1, R=1), {"dt": [1e-2, 1e-8]}
            repeats = 1 if name.startswith("random") else 10
            steps = steps_to_learn(env, learner, over, 0.01, steps=100_000, repeats=repeats)
            median, most = np.median(steps, axis=1), np.max(steps.values, axis=1)
            print(f"{name}, {type(learner).__name__}: median {median}, most {most}", flush=True)


def tables():
    dts = [1, *(first * 10.0**-power for power in range(1, 9) for first in (3, 1))]
    for over in ({"dt": dts}, {"noise": range(17)}):
        steps = steps_to_learn(aj.LQR(), LEARNERS[1], over, 1e-3, steps=3000, repeats=100)
        for value, row in zip(*over.values(), steps.values, strict=True):
            print(*over, f"{value:g}: median {np.median(row):g}, most {row.max():g}")


def times():
    for A, B in (REACTOR, random_system(0, 10, 3)):
        for learner, steps in zip(LEARNERS, (5000, 100), strict=True):
            seconds = []
            for _ in range(2):
                start = time.perf_counter()
                aj.run(aj.LinearQuadratic(A, B, 1, 1), learner, steps=steps, progress=False)
                seconds.append(round(time.perf_counter() - start, 2))
            print(f"{len(A)} states, {type(learner).__name__}, {steps} steps: {seconds} s")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["systems", "tables", "times"]:
        {"systems": systems, "tables": tables, "times": times}[name]()
