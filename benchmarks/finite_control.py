"""Direct, Dyna and indirect control: how samples are traded for computing.

The learners are meant to differ, so a case has no answer to compare. Its details hold its count.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

import advjax as aj
from benchmarks.harness import Case

Job = Callable[[], tuple[float, float, dict[str, Any]]]

_MAZE = [".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", "........."]
_POPULATION = 128
_PROBLEMS = {
    "maze": lambda: aj.FiniteMDP.from_grid(_MAZE, gamma=0.95),
    "FrozenLake 4×4": lambda: aj.FiniteMDP.from_gymnasium("FrozenLake-v1", gamma=0.99),
}
_LEARNERS = {
    "Q-learning": aj.QLearning(),
    "advantage updating": aj.AdvantageUpdating(),
    "Dyna, 5 planning steps": aj.Dyna(planning_steps=5),
    "Dyna, 50 planning steps": aj.Dyna(planning_steps=50),
    "certainty equivalence": aj.CertaintyEquivalence(),
}


def cases(quick: bool, on_gpu: bool) -> Iterator[Case]:
    for problem in ["maze"] if quick else _PROBLEMS:
        for learner in ["Q-learning"] if quick else _LEARNERS:
            options = {"problem": problem, "learner": learner}
            yield Case(problem, learner, "finite_control:until_learned", options, unit="learner")
    for planning in () if quick else (0, 5, 50):
        setup = "finite_control:episodes", {"planning_steps": planning}
        yield Case("Example 8.1", f"{planning} planning steps", *setup, is_repeated=False)


def until_learned(problem: str, learner: str) -> Job:
    """Times as many samples as bring the mean regret to a tenth of the optimal value."""
    mdp, rule = _PROBLEMS[problem](), _LEARNERS[learner]
    until = aj.below("regret", 0.1 * float(mdp.start @ aj.solve(mdp).values))
    settings: dict[str, Any] = {"learners": _POPULATION, "progress": False}
    samples = aj.run(mdp, rule, steps=10**6, until=until, **settings).steps_to_learn

    def job() -> tuple[float, float, dict[str, Any]]:
        aj.run(mdp, rule, steps=samples, record=1, **settings)
        return _POPULATION, math.nan, {"samples": samples}

    return job


def episodes(planning_steps: int) -> Job:
    """The first episode of Sutton and Barto's Example 8.1 that takes under 25 steps on average."""
    learner, steps = aj.Dyna(aj.QLearning(0.1), planning_steps), 8000 if planning_steps else 20_000
    experiment = aj.Experiment(_PROBLEMS["maze"](), learner, aj.EpsilonGreedy(0.1))

    def endings(key: jax.Array) -> jax.Array:
        keys = jax.random.split(key, steps)
        return jax.lax.scan(experiment.step, experiment.init(key), keys)[1].terminated

    def job() -> tuple[float, float, dict[str, Any]]:
        with jax.enable_x64():
            keys = jax.random.split(jax.random.key(0), _POPULATION)
            ended = np.asarray(jax.jit(jax.vmap(endings))(keys))
        lengths = [np.diff(np.flatnonzero(row), prepend=-1) for row in ended]
        means = np.mean([each[: min(map(len, lengths))] for each in lengths], axis=0)
        return _POPULATION * steps, math.nan, {"episode": int(np.flatnonzero(means < 25)[0]) + 1}

    return job
