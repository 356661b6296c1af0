"""What each basis, rule and filter costs a step, and the policy error or return that it reaches."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import advjax as aj
from benchmarks.harness import Case
from benchmarks.parts import PROBLEMS, Job, case, scored

BASES = ("Polynomial", "RadialBasis", "CMAC", "NearestNeighbours", "KDTree")
LEARNERS = 16


def cases(quick: bool, on_gpu: bool) -> Iterator[Case]:
    def learning(group: str, name: str, steps: int, **options: Any) -> Case:
        steps = 10 if quick else steps
        return case(group, name, "representations:learn", steps=steps, **options)

    for basis in BASES[:1] if quick else BASES:
        yield learning("LQR, advantage", basis, 100_000, basis=basis)
    if not quick:
        plane = {"problem": "double integrator", "dts": [1e-6], "learners": 8}
        for basis in BASES:
            yield learning("double integrator", basis, 300_000, basis=basis, **plane)
        q = {"rule": "QLearning", "dts": [0.1, 0.02], "learners": 4}
        for basis in ("Polynomial", "CMAC"):
            yield learning("LQR, Q", basis, 2_000_000, basis=basis, **q)
        fitted = {"rule": "LeastSquaresAdvantage", "learners": 1}
        for basis in ("Polynomial", "CMAC"):
            yield learning("LQR, least squares", basis, 5000, basis=basis, **fitted)
        swing = {"problem": "pendulum", "dts": [1e-6], "learners": 8}
        yield learning("pendulum", "CMAC", 300_000, basis="CMAC", **swing)
        for rule in ("AdvantageUpdating", "AdvantageLearning", "ResidualGradient"):
            yield learning("LQR, quadratics", rule, 100_000, rule=rule)
        for source in ("CausalFilter", "NonCausalFilter"):
            yield learning("LQR, quadratics", source, 100_000, source=source)
    for tiles in () if quick else (8, 16_000):
        options = {"tiles": tiles, "steps": 200_000}
        yield Case("CMAC's table", f"{tiles:,} tiles", "representations:table", options)


def learn(
    steps: int,
    problem: str = "LQR",
    dts: tuple[float, ...] = (0.1, 1e-6),
    basis: str = "Quadratic",
    rule: str = "AdvantageUpdating",
    source: str = "RandomStates",
    learners: int = LEARNERS,
) -> Job:
    learner, experience = getattr(aj, rule)(function=getattr(aj, basis)()), getattr(aj, source)()
    return scored(PROBLEMS[problem](), learner, [*dts], learners, steps, experience=experience)


def table(tiles: int, steps: int) -> Callable[[], tuple[float, float]]:
    """Larger tables learn later, so only the cost compares."""
    learner = aj.AdvantageUpdating(function=aj.CMAC(tiles))

    def job() -> tuple[float, float]:
        aj.run(aj.LQR(), learner, learners=LEARNERS, steps=steps, record=1, progress=False)
        return steps * LEARNERS, math.nan

    return job
