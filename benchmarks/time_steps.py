"""Q-learning with 100 learners in float64, from dt = 1 to 1e-8, checking every step.

Each contender stops when it has learned, or at a number of steps that takes it a second or two.
Where both learn, their steps to learn must agree.
"""

from collections.abc import Iterator

from benchmarks.harness import Case

_RATES = {
    1: 0.44,
    0.1: 1.4,
    1e-2: 1.6,
    1e-3: 1.5,
    1e-4: 1.4,
    1e-5: 1.3,
    1e-6: 1.2,
    1e-7: 1.2,
    1e-8: 1.2,
}


def cases(quick: bool, on_gpu: bool) -> Iterator[Case]:
    contenders = [
        ("advjax", "lqr:with_run", 2e7),
        ("idiomatic JAX", "rivals.idiomatic_jax:q_learning", 1e5),
        ("plain Numba", "rivals.plain_numba:q_learning", 1e6),
    ]
    for dt in (1e-2, 1e-8) if quick else _RATES:
        for name, setup, most in contenders:
            options = {"dt": dt, "alpha": _RATES[dt], "learners": 100}
            steps = 2000 if quick else int(most)
            # One run's count varies by a sixth at dt = 1, and by under 1% at small dt.
            yield Case(
                f"dt = {dt:g}",
                name,
                setup,
                options | {"steps": steps},
                tolerance=0.3 if dt >= 0.1 else 0.1,
            )
    # A threshold of 0 is never met, so that this is timed over as long a run.
    options = {"dt": 1e-8, "alpha": None, "learners": 100, "threshold": 0}
    options["steps"] = 2000 if quick else 10**7
    yield Case("dt = 1e-08", "advjax, advantage updating", "lqr:with_run", options)
