"""Learning from one system's trajectories, and the same beside rejax's DQN."""

from collections.abc import Iterator
from typing import Any

from benchmarks.control import SECONDS, TORQUES, case
from benchmarks.harness import Case

_BUDGET: dict[str, Any] = {"experience": "Trajectories", "seconds": SECONDS}
# With 25 environments at dt = 0.002, it too updates every 0.05 s. The rate is the best of three.
_REJAX: dict[str, Any] = {"num_envs": 25, "batch_size": 128, "learning_rate": 1e-3, "polyak": 0.9}


def cases(quick: bool, on_gpu: bool) -> Iterator[Case]:
    for dt in (1e-2,) if quick else (1e-2, 1e-3, 1e-4):
        yield case(
            f"cart-pole, dt = {dt:g}", "advjax", "control:cart_pole", quick, dt=dt, **_BUDGET
        )
        for torques in () if quick else TORQUES:
            yield _pendulum(f"pendulum, {torques}, dt = {dt:g}", torques, dt, quick)
    group, dt = "beside rejax, dt = 0.002", 0.002
    yield _pendulum(group, "three torques", dt, quick)
    rival = case(group, "rejax DQN", "control_rejax:dqn", quick, dt=dt, seconds=2400, **_REJAX)
    yield rival._replace(environment="rejax")


def _pendulum(group: str, torques: str, dt: float, quick: bool) -> Case:
    return case(group, "advjax", "control:pendulum", quick, torques=torques, dt=dt, **_BUDGET)
