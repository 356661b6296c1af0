"""What each basis, rule and filter costs a step on the LQR. The answer is the policy's error."""

import math
from collections.abc import Iterator
from typing import Any

import advjax as aj
from benchmarks.harness import Case
from benchmarks.lqr import Job

SMOOTH, STEPPED = ("Polynomial", "RadialBasis"), ("CMAC", "NearestNeighbours", "KDTree")
LEARNERS = 16


def cases(quick: bool, on_gpu: bool) -> Iterator[Case]:
    def case(group: str, steps: int, **options: Any) -> Case:
        options["steps"] = 10 if quick else steps
        # Errors rightly differ, so each case is a group of its own.
        return Case(f"{group}, dt {options['dt']:g}", "advjax", "representations:learn", options)

    for basis in SMOOTH[:1] if quick else SMOOTH + STEPPED:
        small = 1e-6 if basis in SMOOTH else 0.01
        for dt in (0.1,) if quick else (0.1, small):
            yield case(f"{basis}, advantage", 100_000, dt=dt, basis=basis)
            yield case(f"{basis}, Q", 100_000, dt=max(dt, 0.01), basis=basis, rule="QLearning")
            fitted = {"basis": basis, "rule": "LeastSquaresAdvantage", "learners": 1}
            yield case(
                f"{basis}, least squares", 2000 if basis in SMOOTH else 10_000, dt=dt, **fitted
            )
    for dt in () if quick else (0.1, 1e-6):
        for rule in ("AdvantageUpdating", "AdvantageLearning", "ResidualGradient"):
            yield case(rule, 100_000, dt=dt, rule=rule)
        for source in ("CausalFilter", "NonCausalFilter"):
            yield case(source, 100_000, dt=dt, source=source)
    for tiles in (8,) if quick else (8, 200, 2000, 16_000):
        options = {"tiles": tiles, "steps": 10 if quick else 300_000}
        yield Case("CMAC's table", f"{tiles:,} tiles", "representations:table", options)


def learn(
    dt: float,
    steps: int,
    basis: str = "Quadratic",
    rule: str = "AdvantageUpdating",
    source: str = "RandomStates",
    learners: int = LEARNERS,
) -> Job:
    learner = getattr(aj, rule)(function=getattr(aj, basis)())
    return _job(aj.LQR(dt), learner, steps, learners, getattr(aj, source)())


def table(tiles: int, steps: int) -> Job:
    learner = aj.AdvantageUpdating(function=aj.CMAC(tiles))
    job = _job(aj.LQR(), learner, steps, LEARNERS, aj.RandomStates())
    return lambda: (job()[0], math.nan)  # larger tables learn later, so only the cost compares


def _job(env: Any, learner: Any, steps: int, learners: int, source: Any) -> Job:
    options = {"steps": steps, "learners": learners, "record": 1, "progress": False}

    def job() -> tuple[float, float]:
        errors = aj.run(env, learner, experience=source, **options).data.final_policy_error
        return steps * learners, errors.values.mean()

    return job
