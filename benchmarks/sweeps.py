"""Many short runs, beside one long one. Only the steps up to each cell's crossing count as work."""

from collections.abc import Iterator

import numpy as np

import advjax as aj
from benchmarks.harness import Case
from benchmarks.lqr import Job, useful_work


def cases(quick: bool, on_gpu: bool) -> Iterator[Case]:
    side, crowd, steps = (4, 1000, 2000) if quick else (100, 10**6, 2 * 10**7)
    long = {"dt": 1e-8, "alpha": 1.2, "learners": 100, "steps": steps}
    yield Case("Q", "one long run", "lqr:with_run", long)
    for dts in ([1e-3, 0.3], [0.1, 0.3]):
        name = f"{side**2:,} cells, dt {dts[0]:g} to {dts[1]:g}"
        yield Case("Q", name, "sweeps:grid", {"side": side, "dts": dts})
    wide = {"dt": 0.1, "alpha": 1, "learners": crowd, "steps": 10_000}
    yield Case("Q", f"{crowd:,} learners", "lqr:with_run", wide)
    yield Case(
        "Q", "one slow cell, 1,000 quick", "sweeps:straggler", {"dt": 1e-3 if quick else 1e-6}
    )
    yield Case("small sweep", "advjax", "sweeps:small", {}, unit="call")


def grid(side: int, dts: list[float]) -> Job:
    return _sweep({"dt": np.geomspace(*dts, side), "alpha": np.linspace(0.5, 1, side)})


def straggler(dt: float) -> Job:
    return _sweep({"dt": [dt, *np.linspace(0.1, 0.3, 1000)]})


def small() -> Job:
    """Each call has other numbers."""
    random = np.random.default_rng(0)

    def job() -> tuple[float, float]:
        rates = random.uniform(0.4, 0.5) * np.array([1, 2])
        return 1, _sweep({"dt": [0.3, 0.1, random.uniform(0.01, 0.02)], "alpha": rates})()[1]

    return job


def _sweep(over: dict[str, object]) -> Job:
    options = {"steps": 10**8, "until": aj.below("policy_error", 1e-3), "progress": False}
    return lambda: useful_work(aj.run(aj.LQR(), aj.QLearning(1.2), over=over, **options))
