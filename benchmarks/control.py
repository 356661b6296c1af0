"""Jobs for the control suites: a population of deep learners, judged by what it learns."""

from collections.abc import Callable
from typing import Any

import numpy as np

import advjax as aj
from benchmarks.control_plants import PLANTS
from benchmarks.harness import Case

SEEDS, STEPS, SECONDS = 16, 5000, 180
SEED = 2027  # The defaults were chosen on others.
SOLVED, GYM_SCALE = -160, 200
TORQUES = {"three torques": aj.Choices([-2, 0, 2]), "any torque": aj.Box(-2, 2)}

Job = Callable[[], tuple[float, float, dict[str, Any]]]


def case(group: str, contender: str, job: str, quick: bool, **options: Any) -> Case:
    """Contenders may well learn differently, so any answers agree."""
    options |= {"seeds": 1 if quick else SEEDS}
    if quick:
        options |= {"seconds": 2} if "seconds" in options else {"steps": 50}
    return Case(group, contender, job, options, "seed", tolerance=1e9, is_repeated=False)


def pendulum(torques: str, dt: float, **options: Any) -> Job:
    """The answer is the median return."""

    def judge(finals: dict[str, np.ndarray]) -> Any:
        scores = GYM_SCALE * finals["reward_per_second"]
        return np.median(scores), {"scores": scores, "solved": np.sum(scores >= SOLVED)}

    return _job(aj.Pendulum(actions=TORQUES[torques], dt=dt), judge, **options)


def cart_pole(dt: float, **options: Any) -> Job:
    """The answer is the number of seeds that last 10 s from every start."""

    def judge(finals: dict[str, np.ndarray]) -> Any:
        return np.sum(np.isclose(finals["seconds_lasted"], 10, rtol=1e-6)), {}

    return _job(aj.CartPole(dt=dt), judge, **options)


def mountain_car(**options: Any) -> Job:
    """The answer is the worst seed's return, on Gymnasium's scale."""
    plant = aj.MountainCar(dt=1e-4)
    return _job(plant, lambda finals: (20 * finals["reward_per_second"].min(), {}), **options)


def known_optimum(name: str, **options: Any) -> Job:
    """The answer is the worst seed's error of the policy."""
    known = PLANTS[name]()
    options |= {"metrics": known.errors}
    return _job(known.plant, lambda finals: (finals["policy_error"].max(), {}), **options)


def _job(
    plant: aj.Plant,
    judge: Callable[..., Any],
    seeds: int,
    learner: str = "DeepAdvantageUpdating",
    experience: str | None = None,
    **options: Any,
) -> Job:
    if "seconds" not in options:
        options.setdefault("steps", STEPS)
    options |= {"learners": seeds, "seed": SEED, "record": 1, "progress": False}
    source = experience and getattr(aj, experience)()

    def job() -> Any:
        result = aj.run(plant, getattr(aj, learner)(), experience=source, **options)
        finals = {name: result.data[f"final_{name}"].values for name in result.metrics}
        answer, more = judge(finals)
        return seeds, answer, {name: each.tolist() for name, each in (finals | more).items()}

    return job
