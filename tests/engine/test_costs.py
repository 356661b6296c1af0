"""What a run must not spend: memory that grows with its length, and calls back to the host."""

import tracemalloc

import jax
import numpy as np
import pytest
from support import LEARNED

import advjax as aj
from advjax.core.arrays import cast_reals
from advjax.engine.stages import numerics


def peak_bytes(dt):
    """The most that the host and the device hold, with a budget of a billion steps."""
    on_device = [0]

    def watch(done):
        on_device.append(sum(array.nbytes for array in jax.live_arrays()))

    tracemalloc.start()
    try:
        result = aj.run(aj.LQR(dt), aj.QLearning(), steps=1e9, until=LEARNED, progress=watch)
        return result.steps_to_learn, tracemalloc.get_traced_memory()[1], max(on_device)
    finally:
        tracemalloc.stop()


def test_memory_does_not_grow_with_the_steps():
    aj.run(aj.LQR(), aj.QLearning(), until=LEARNED)
    (few, host, device), (many, later_host, later_device) = map(peak_bytes, (1e-2, 3e-6))
    assert few < 2e3 < 4e6 < many
    assert later_device <= device
    # One number a step would take over 32 MB. A round's means take 2 MB for each part, at most.
    assert later_host < host + 16e6


@pytest.mark.parametrize(
    ("env", "learner"),
    [(aj.LQR(), aj.QLearning()), (aj.FiniteMDP.random(4, 2), aj.Dyna())],
    ids=["lqr", "finite"],
)
def test_compiled_code_never_calls_the_host(env, learner):
    def everything(task, key):
        state, _ = task.step(task.init(key), key)
        return task.measure(state), task.diverged(state)

    with numerics():
        task = cast_reals(aj.Experiment(env, learner).with_optimum(), np.float64)
        assert "callback" not in str(jax.make_jaxpr(everything)(task, jax.random.key(0)))
