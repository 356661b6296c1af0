"""Steps to learn linear quadratic problems, with 100 learners at their default settings.

A case's answer is the median over its runs. Its details give each cell's median and slowest run.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import advjax as aj
from advjax.core.statistics import steps_quantile
from advjax.paper.published import CRITERION, TABLE_2, TABLE_3
from benchmarks.harness import Case
from benchmarks.lqr import useful_work

Job = Callable[[], tuple[float, float, dict[str, Any]]]

_LEARNERS = {"advantage updating": aj.AdvantageUpdating, "least squares": aj.LeastSquaresAdvantage}
_TABLES = {table.axis: table for table in (TABLE_3, TABLE_2)}
_SYSTEMS: dict[str, tuple[Any, Any]] = {
    "double integrator": ([[0, 1], [0, 0]], [0, 1]),
    "batch reactor": (
        [
            [1.38, -0.2077, 6.715, -5.676],
            [-0.5814, -4.29, 0, 0.675],
            [1.067, 4.273, -6.654, 5.893],
            [0.048, 4.273, 1.343, -2.104],
        ],
        [[0, 0], [5.679, 0], [1.136, -3.146], [1.136, 0]],
    ),
}
for _seed in range(4):
    _draw = np.random.default_rng(_seed).normal
    _SYSTEMS[f"random {_seed}"] = _draw(size=(4, 4)), _draw(size=(4, 2))


def cases(quick: bool, on_gpu: bool) -> Iterator[Case]:
    for name in [] if quick else _SYSTEMS:
        for learner in _LEARNERS:
            options = {"name": name, "learner": learner, "repeats": 1 if "random" in name else 10}
            yield _case(f"{name}, {learner}", "system", options)
    for axis in ["dt"] if quick else _TABLES:
        options = {"axis": axis, "repeats": 1 if quick else 100}
        yield _case(f"LQR by {axis}, least squares", "table", options)


def system(name: str, learner: str, repeats: int) -> Job:
    env, until = aj.LinearQuadratic(*_SYSTEMS[name], Q=1, R=1), aj.below("policy_error", 0.01)
    options = {"until": until, "steps": 100_000, "repeats": repeats}
    return _job(env, _LEARNERS[learner](), "dt", [1e-2, 1e-8], **options)


def table(axis: str, repeats: int) -> Job:
    values = [row.setting for row in _TABLES[axis].rows]
    options = {"until": CRITERION, "steps": 3000, "repeats": repeats}
    return _job(aj.LQR(), aj.LeastSquaresAdvantage(), axis, values, **options)


def _case(group: str, setup: str, options: dict[str, Any]) -> Case:
    """Learners are meant to take different numbers of steps, so each is a group of its own."""
    return Case(group, "advjax", f"linear_quadratic:{setup}", options, is_repeated=False)


def _job(env: Any, learner: Any, axis: str, values: list[float], **options: Any) -> Job:
    def job() -> tuple[float, float, dict[str, Any]]:
        result = aj.run(env, learner, over={axis: values}, progress=False, **options)
        median, most = (steps_quantile(result.steps_to_learn.values, q).tolist() for q in (0.5, 1))
        return *useful_work(result), {axis: values, "median": median, "most": most}

    return job
