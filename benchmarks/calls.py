"""Everything else that a user calls, at a small size, a usual one and ten times that."""

import io
import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import advjax as aj
from benchmarks.harness import Case
from benchmarks.lqr import Job

_COMMANDS = {
    "import jax": ["-c", "import jax"],
    "import advjax": ["-c", "import advjax"],
    "reproduce table3 --dt 1e-3": ["-m", "advjax", "reproduce", "table3", "--dt", "1e-3"],
}


def cases(quick: bool, on_gpu: bool) -> Iterator[Case]:
    for name in _COMMANDS:
        yield Case("cold start", name, "calls:cold", {"name": name}, unit="call")
    for call in ("data", "save", "load", "policy", "plot"):
        for cells in (11,) if quick else (11, 1003, 10_030):
            options = {"call": call, "cells": cells}
            yield Case(call, f"{cells:,} cells", "calls:on_result", options, unit="cell")
    for learners in (11,) if quick else (11, 100, 1003):
        yield Case(
            "tune", f"{learners:,} learners", "calls:tune", {"learners": learners}, "learner", 1
        )
    for states in (2,) if quick else (2, 11, 101):
        yield Case("solve", f"{states} states", "calls:solve", {"states": states}, unit="call")


def cold(name: str) -> Job:
    def job() -> tuple[float, float]:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(
                [sys.executable, *_COMMANDS[name]], cwd=folder, check=True, capture_output=True
            )
        return 1, math.nan

    return job


def on_result(call: str, cells: int) -> Job:
    over, until = {"dt": np.geomspace(0.05, 0.3, cells)}, aj.below("policy_error", 1e-3)
    result = aj.run(aj.LQR(), aj.QLearning(), over=over, until=until, progress=False)
    folder = tempfile.TemporaryDirectory()
    result.save(Path(folder.name, "result"))
    calls = {
        "data": lambda: type(result).data.func(result),
        "save": lambda: result.save(Path(folder.name, "result")),
        "load": lambda: aj.load(Path(folder.name, "result")),
        "policy": lambda: result.policy(np.linspace(-1, 1, 11)),
        "plot": lambda: result.plot().savefig(io.BytesIO()),
    }

    def job() -> tuple[float, float]:
        calls[call]()
        return cells, math.nan

    return job


def tune(learners: int) -> Job:
    options = {"until": aj.below("policy_error", 1e-3), "learners": learners, "progress": False}
    over = {"alpha": (0.01, 2)}
    return lambda: (learners, aj.tune(aj.LQR(), aj.QLearning(), over=over, **options).best["alpha"])


def solve(states: int) -> Job:
    random = np.random.default_rng(0)

    def job() -> tuple[float, float]:
        A = random.normal(size=(states, states)) / states**0.5
        aj.solve(aj.LinearQuadratic(A, random.normal(size=(states, 1 + states // 3)), 1, 1))
        return 1, math.nan

    return job
