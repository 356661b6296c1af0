"""Helpers that several test files use."""

import contextlib
import csv
import os
import subprocess
import sys
from pathlib import Path

import jax

import advjax as aj

DATA = Path(__file__).parent / "data"
LEARNED = aj.below("policy_error", 1e-3)


def read_table(name):
    with (DATA / name).open() as file:
        return [{k: float(v or "nan") for k, v in row.items()} for row in csv.DictReader(file)]


def start_python(code, *arguments, **environment):
    """A fresh interpreter that can import this file."""
    environment = {**os.environ, "PYTHONPATH": str(DATA.parent), **environment}
    command = [sys.executable, "-W", "error", "-c", code, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=environment, text=True, **pipes)


def finish(process):
    """What `process` printed, once it has succeeded."""
    output, errors = process.communicate(timeout=240)
    assert process.returncode == 0, errors
    return output


@contextlib.contextmanager
def compilations():
    """A list that gains an entry whenever XLA compiles."""
    seen = []

    def note(event, seconds, **_):
        if event.endswith("backend_compile_duration"):
            seen.append(event)

    jax.monitoring.register_event_duration_secs_listener(note)
    try:
        yield seen
    finally:
        jax.monitoring.unregister_event_duration_listener(note)
