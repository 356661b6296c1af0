"""Baird's experiment through the public `run`."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

import advjax as aj

Job = Callable[[], tuple[float, float]]


def with_run(
    dt: float,
    alpha: float | None,
    learners: int,
    steps: int,
    threshold: float = 1e-3,
    **options: Any,
) -> Job:
    """Q-learning at rate `alpha`, or without one, advantage updating at the paper's rates."""
    learner = aj.QLearning(alpha) if alpha else aj.AdvantageUpdating(0.9, 0.3, 0.5)
    until = aj.below("policy_error", threshold)

    def job() -> tuple[float, float]:
        settings = {"learners": learners, "steps": steps, "until": until, "progress": False}
        return useful_work(aj.run(aj.LQR(dt), learner, **settings, **options))

    return job


def on_cpu(**options: Any) -> Job:
    return jax.default_device("cpu")(with_run(**options))


def useful_work(result: aj.Result) -> tuple[float, float]:
    """Learner-steps up to each cell's crossing, and the median steps to learn."""
    steps = result.data["steps_to_learn"]
    useful = steps.fillna(result.data["steps_run"]).sum().item()
    return useful * result.data.sizes["learner"], float(np.median(steps))
