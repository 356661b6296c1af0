"""Tabular learners and the solver, beside their rivals; and direct against indirect control.

`python -m benchmarks finite_mdps` runs the timings. `python -m benchmarks.finite_mdps` prints the
samples and time that direct, Dyna and indirect control need.
"""

import math
import time
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

import advjax as aj
from benchmarks.harness import Case
from benchmarks.lqr import Job
from benchmarks.rivals.finite_problems import ALPHA, EPSILON, lake, tangle

MAZE = """
    .......#G
    ..#....#.
    S.#....#.
    ..#......
    .....#...
    .........
"""


def cases(quick: bool, on_gpu: bool) -> Iterator[Case]:
    size = {"learners": 64, "steps": 5000} if quick else {"learners": 1024, "steps": 100_000}
    tolerance = {"tolerance": 0.3 if quick else 0.1}
    for name, setup, options in (
        ("advjax", "finite_mdps:q_learning", {"record": 1}),
        ("advjax, with its default curves", "finite_mdps:q_learning", {"record": None}),
        ("Numba, one learner at a time", "rivals.tabular_numba:q_learning", {"together": 1}),
        ("Numba, 16 learners interleaved", "rivals.tabular_numba:q_learning", {"together": 16}),
        ("vmap + scan + rlax", "rivals.tabular_rlax:q_learning", {}),
    ):
        yield Case("FrozenLake", name, setup, size | options, is_peer="rlax" in name, **tolerance)

    states = {"states": 1000 if quick else 100_000}
    solving: dict[str, Any] = {"unit": "state", "tolerance": 1e-9}
    yield Case("solve", "advjax", "finite_mdps:solve", states, **solving)
    for name, test in (("mdpax, span stop + our shift", "span"), ("mdpax", "max_diff")):
        options = states | {"test": test}
        yield Case("solve", name, "rivals.solver_mdpax:solve", options, is_peer=True, **solving)
    if not quick:
        yield Case("a million states", "advjax", "finite_mdps:solve", {"states": 10**6}, **solving)


def q_learning(learners: int, steps: int, record: int | None) -> Job:
    """The answer is the mean number of episodes, which depends on what is learned."""
    mdp, learner, exploration = lake(), aj.QLearning(ALPHA), aj.EpsilonGreedy(EPSILON)

    def job() -> tuple[float, float]:
        settings = {"learners": learners, "steps": steps, "record": record, "progress": False}
        result = aj.run(mdp, learner, exploration=exploration, **settings)
        return learners * steps, result.variables["final_episodes"][1].mean()

    return job


def solve(states: int) -> Job:
    mdp = tangle(states)
    return lambda: (states, aj.solve(mdp, tol=1e-8).values.mean())


def episode_lengths(planning_steps: int, learners: int = 256, steps: int = 12_000) -> np.ndarray:
    """The mean steps in each episode of Sutton and Barto's Example 8.1, while all are running."""
    learner = aj.Dyna(aj.QLearning(0.1), planning_steps)
    maze = aj.FiniteMDP.from_grid(MAZE, gamma=0.95)
    experiment = aj.Experiment(maze, learner, aj.EpsilonGreedy(0.1))

    def endings(key: jax.Array) -> jax.Array:
        keys = jax.random.split(key, steps)
        return jax.lax.scan(experiment.step, experiment.init(key), keys)[1].terminated

    with jax.enable_x64():
        ended = np.asarray(
            jax.jit(jax.vmap(endings))(jax.random.split(jax.random.key(0), learners))
        )
    lengths = [np.diff(np.flatnonzero(row), prepend=-1) for row in ended]
    return np.mean([each[: min(map(len, lengths))] for each in lengths], axis=0)


def compare_control(mdp: aj.FiniteMDP, epsilon: float, learners: int = 128) -> Iterator[str]:
    """The samples and time until the mean regret is a tenth of the optimal value."""
    until = aj.below("regret", 0.1 * float(mdp.start @ aj.solve(mdp).values))
    settings = {"learners": learners, "exploration": aj.EpsilonGreedy(epsilon), "progress": False}
    for name, learner in {
        "direct: Q-learning": aj.QLearning(),
        "direct: advantage updating": aj.AdvantageUpdating(),
        "Dyna, 5 planning steps": aj.Dyna(planning_steps=5),
        "Dyna, 50 planning steps": aj.Dyna(planning_steps=50),
        "indirect: certainty equivalence": aj.CertaintyEquivalence(),
    }.items():
        samples = aj.run(mdp, learner, steps=10**6, until=until, **settings).steps_to_learn
        if math.isnan(samples):
            yield f"{name:34}{'never':>10}"
            continue
        began = time.perf_counter()
        aj.run(mdp, learner, steps=samples, record=1, **settings)
        yield f"{name:34}{samples:10,.0f}{time.perf_counter() - began:10.3f}"


def main() -> None:
    print("Dyna maze: the first episode that takes under 25 steps on average (the best is 14)")
    for planning_steps in (0, 5, 50):
        lengths = episode_lengths(
            planning_steps, learners=128, steps=8000 if planning_steps else 20_000
        )
        print(f"{planning_steps:3} planning steps: episode {np.flatnonzero(lengths < 25)[0] + 1}")
    for title, mdp in {
        "Maze": aj.FiniteMDP.from_grid(MAZE, gamma=0.95),
        "FrozenLake 4×4": aj.FiniteMDP.from_gymnasium("FrozenLake-v1", gamma=0.99),
    }.items():
        print(f"\n{title:34}{'samples':>10}{'seconds':>10}")
        for line in compare_control(mdp, epsilon=0.5):
            print(line, flush=True)


if __name__ == "__main__":
    main()
