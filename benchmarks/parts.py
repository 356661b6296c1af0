"""What the suites of interchangeable parts share: their problems, scores and timing."""

import itertools
import math
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import advjax as aj
from benchmarks.harness import Case

Job = Callable[[], tuple[float, float, dict[str, Any]]]
_TIMED_SHARE = 10
_LINE = np.linspace(-1, 1, 41)[:, None]
# From farther out, the best policy leaves the box.
_SQUARE = np.array([*itertools.product(np.linspace(-0.49, 0.49, 15), repeat=2)])


class FoldedPendulum(aj.Pendulum):
    """The torque is 2·sin(0.75πu): strongest at u = ±2/3, and weaker beyond."""

    actions: Any = aj.Box(-1, 1)

    def dynamics(self, x: jax.Array, u: jax.Array) -> Any:  # type: ignore[misc]
        return super().dynamics(x, 2 * jnp.sin(0.75 * np.pi * u))

    def reward(self, x: jax.Array, u: jax.Array) -> jax.Array:  # type: ignore[misc]
        return super().reward(x, 2 * jnp.sin(0.75 * np.pi * u))


PROBLEMS: dict[str, Callable[[], aj.Environment]] = {
    "LQR": aj.LQR,
    "double integrator": lambda: aj.LinearQuadratic(
        [[0, 1], [0, 0]],
        [[0], [1]],
        1,
        1,
        gamma=0.6,
        states=aj.Box(-1, [1, 1]),
        actions=aj.Box(-2, 2),
    ),
    "pendulum": aj.Pendulum,
    "folded pendulum": FoldedPendulum,
    "cart-pole": lambda: aj.CartPole(actions=aj.Box(-10, 10)),
    "gymnax CartPole": lambda: aj.Gymnax("CartPole-v1"),
}


def case(group: str, name: str, setup: str, unit: str = "learner-step", **options: Any) -> Case:
    """The contenders are meant to differ, so no two answers need agree."""
    return Case(group, name, setup, options, unit, tolerance=math.inf)


def scored(env: Any, learner: Any, dts: list[float], learners: int, steps: int, **more: Any) -> Job:
    """Learn once for the scores, and return a shorter run of the compiled loop to be timed.

    The answer is the mean score at the last of `dts`. The details hold every learner's, at each,
    and what a call costs besides its steps: the last trials, and tracing any code of a user's.
    """

    def run(steps: int) -> aj.Result:
        size = {"learners": learners, "steps": steps, "record": [steps]}
        return aj.run(env, learner, over={"dt": dts}, progress=False, **size, **more)

    result, timed = run(steps), max(1, steps // _TIMED_SHARE)
    found = [_scores(result.sel(dt=dt), env.replace(dt=dt), learners) for dt in dts]
    details = {f"dt {dt:g}": each.tolist() for dt, each in zip(dts, found, strict=True)}
    began = time.perf_counter()
    run(1)
    details["fixed seconds"] = time.perf_counter() - began

    def job() -> tuple[float, float, dict[str, Any]]:
        run(timed)
        return len(dts) * learners * timed, found[-1].mean(), details

    return job


def _scores(result: aj.Result, env: Any, learners: int) -> np.ndarray:
    """For each learner: the policy's relative RMS error, the seconds lasted, or the return."""
    if isinstance(env, aj.ActionIncrements):
        actions = [env.settle(result.controller(each), _LINE) for each in range(learners)]
        return _errors(np.array(actions), -aj.solve(env.problem).k1 * _LINE)
    if isinstance(env, aj.LQR):
        return _errors(result.policy(_LINE), -aj.solve(env).k1 * _LINE)
    if isinstance(env, aj.LinearQuadratic):
        return _errors(result.policy(_SQUARE), aj.solve(env).policy(_SQUARE))
    if isinstance(env, aj.Pendulum):  # on Gymnasium's scale
        return 200 * result.data["final_reward_per_second"].values
    metric = "episode_return" if isinstance(env, aj.Gymnax) else "seconds_lasted"
    return result.data[f"final_{metric}"].values


def _errors(actions: np.ndarray, best: np.ndarray) -> np.ndarray:
    return np.linalg.norm(actions - best, axis=(1, 2)) / np.linalg.norm(best)
