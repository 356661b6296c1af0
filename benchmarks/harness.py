"""Times cases, each in a fresh process, and checks that rivals computed the same thing."""

import importlib
import json
import math
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parent.parent


class Case(NamedTuple):
    group: str
    """Cases in a group do the same job. Ratios are to the first."""
    contender: str
    setup: str
    """"module:function". It takes `options`, and returns a function that does the job once.

    That function waits for its device, and returns the units of work done and an answer. It may
    add a dict of further findings, which goes into the record as `details`.
    """
    options: dict[str, Any]
    unit: str = "learner-step"
    tolerance: float = 0.1
    """How far the answer may be from the first contender's, relatively. NaN is no answer.

    Where contenders are meant to differ, it is infinite.
    """
    environment: str | None = None
    """Which of the environments that `install-peers` makes it runs in, if any."""
    is_repeated: bool = True
    """False for a long job that is judged by what it learns. Its one time includes compiling."""

    @property
    def python(self) -> Path:
        own = ROOT / f".venv-{self.environment}" / "bin" / "python"
        return own if self.environment else Path(sys.executable)


def measure(case: Case, repeats: int) -> dict[str, Any]:
    request = json.dumps([case.setup, case.options, repeats * case.is_repeated])
    # With a shell between them, the child's peak memory does not start at this process's.
    command = [
        "sh",
        "-c",
        '"$@"; exit $?',
        "sh",
        str(case.python),
        "-m",
        "benchmarks.harness",
        request,
    ]
    child = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True)
    return case._asdict() | json.loads(child.stdout.splitlines()[-1])


def compare(record: dict[str, Any], first: dict[str, Any]) -> dict[str, Any]:
    ours, theirs = first["answer"], record["answer"]
    agrees, is_compared = None, record is not first and math.isfinite(record["tolerance"])
    if is_compared and ours is not None and theirs is not None:
        agrees = math.isclose(ours, theirs, rel_tol=record["tolerance"])
    return record | {"ratio": record["ns_per_unit"] / first["ns_per_unit"], "agrees": agrees}


def _time_here(setup: str, options: dict[str, Any], repeats: int) -> dict[str, Any]:
    module, function = setup.split(":")
    job = getattr(importlib.import_module(f"benchmarks.{module}"), function)(**options)
    seconds = []
    for _ in range(1 + repeats):
        began = time.perf_counter()
        work, answer, *details = job()
        seconds.append(time.perf_counter() - began)
    warm = statistics.median(seconds[1:] or seconds)
    kibibytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1024 if sys.platform == "darwin" else 1
    )
    devices = sys.modules["jax"].local_devices() if "jax" in sys.modules else []
    device_bytes = sum((d.memory_stats() or {}).get("peak_bytes_in_use", 0) for d in devices)
    return {
        "work": float(work),
        "answer": None if math.isnan(answer) else float(answer),
        "details": details[0] if details else {},
        "seconds": seconds,
        "compile_seconds": max(0, seconds[0] - warm),
        "run_seconds": warm,
        "ns_per_unit": 1e9 * warm / float(work),
        "peak_mb": kibibytes * 1024 / 1e6,
        "device_peak_mb": device_bytes / 1e6,
    }


if __name__ == "__main__":
    print(json.dumps(_time_here(*json.loads(sys.argv[1]))))
