"""Q-learning on the LQR, from one learner to millions, in both precisions.

The long runs, at dt = 1e-8, never learn. The short ones do, and their steps to learn must agree.
"""

from collections.abc import Iterator

from benchmarks.harness import Case


def cases(quick: bool, on_gpu: bool) -> Iterator[Case]:
    # Each contender gets the learner-steps that take it about a second.
    contenders = [
        ("advjax", "lqr:with_run", 1.5e9),
        ("vector Numba", "rivals.vector_numba:q_learning", 1.5e9),
        ("idiomatic JAX", "rivals.idiomatic_jax:q_learning", 2e7),
        *[("advjax on the CPU", "lqr:on_cpu", 1.5e9)] * on_gpu,
        *[("CUDA kernel", "rivals.cuda_kernel:q_learning", 1.5e9)] * on_gpu,
    ]
    sizes = [1, 100, 1_003, 10**4, 10**5, 10**6, *[10**7] * on_gpu]
    runs = [(n, 1e-8, "float64") for n in sizes] + [(n, 1e-8, "float32") for n in (100, 10**5)]
    for learners, dt, dtype in [*([] if quick else runs), (1_003, 1e-2, "float64")]:
        for name, setup, work in contenders:
            if on_gpu and name in ("advjax", "CUDA kernel", "idiomatic JAX"):
                work *= min(50, learners / 2e3)  # A GPU is latency-bound until it is full.
            steps = 5000 if dt > 1e-8 else max(20, int(work / max(learners, 30)))
            options = {"dt": dt, "alpha": 1.2, "learners": learners, "steps": steps, "dtype": dtype}
            # Given a threshold of 0, XLA could see that it is never met, and skip the work.
            options["threshold"] = 1e-3 if dt > 1e-8 else 1e-30
            group = f"population {learners:,}, {dtype}" + (", short run" if dt > 1e-8 else "")
            yield Case(group, name, setup, options, environment="peers" if "CUDA" in name else None)
