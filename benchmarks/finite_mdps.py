"""Tabular learners and the solver, beside their rivals."""

from collections.abc import Iterator
from typing import Any

import advjax as aj
from benchmarks.harness import Case
from benchmarks.lqr import Job
from benchmarks.rivals.finite_problems import ALPHA, EPSILON, lake, tangle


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
        peers = "peers" if "rlax" in name else None
        yield Case("FrozenLake", name, setup, size | options, environment=peers, **tolerance)

    states = {"states": 1000 if quick else 100_000}
    solving: dict[str, Any] = {"unit": "state", "tolerance": 1e-9}
    yield Case("solve", "advjax", "finite_mdps:solve", states, **solving)
    for name, test in (("mdpax, span stop + our shift", "span"), ("mdpax", "max_diff")):
        options = states | {"test": test}
        yield Case(
            "solve", name, "rivals.solver_mdpax:solve", options, environment="peers", **solving
        )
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
