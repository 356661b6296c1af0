"""These read the compiler's output, so they notice a hint that stops working without any timing."""

import re

import jax
import numpy as np
import pytest

import advjax as aj
from advjax.engine import hints
from advjax.engine.stages import numerics, stages_of
from advjax.engine.tiles import choose_tiling
from advjax.engine.trace import Trace
from advjax.engine.workers import traced

RULES = [aj.QLearning(), aj.AdvantageUpdating()]


def traced_advance(learner, platform, cells=1, learners=100):
    stages = stages_of(Trace(jax.tree.map(np.asarray, aj.Experiment(aj.LQR(), learner))), 0)
    tiling = choose_tiling(platform, 1, cells, learners, stages.state_bytes)
    return stages, list(traced(stages, tiling, jax.devices("cpu")[0], platform))


@pytest.mark.parametrize("learner", RULES, ids=repr)
def test_the_cpu_loop_is_one_kernel_that_repeats_and_copies_nothing(learner, tmp_path):
    with numerics():
        stages, (_, advance) = traced_advance(learner, "cpu")
        options = hints.compiler_options("cpu", stages.is_light) | {"xla_dump_to": str(tmp_path)}
        text = advance.lower().compile(options).as_text()
    assert {value.shape for op in stages.step.ops for value in op.outputs} == {()}
    kernels = [path.name for path in tmp_path.glob("*.o")]
    assert sum(bool(re.search("call|reading_all", name)) for name in kernels) == 3, kernels
    assert not [name for name in kernels if re.search("multiply|dynamic", name)]
    hashing = sum(op.primitive.name == "shift_right_logical" for op in stages.step.ops)
    assert len(re.findall(r"u64\[56\]\S* shift-right-logical\(", text)) <= 1.3 * hashing
    assert not re.findall(r"\[(?:1024,1,56|262144)\S* copy\(", text)


@pytest.mark.parametrize(("cells", "learners"), [(1, 100), (500, 3), (1, 10**6)])
@pytest.mark.parametrize("learner", RULES, ids=repr)
def test_the_loop_lowers_for_cuda_with_many_steps_in_one_pass(learner, cells, learners):
    with numerics():
        _, both = traced_advance(learner, "cuda", cells, learners)
        _, text = (each.lower(lowering_platforms=("cuda",)).as_text() for each in both)
    assert "custom_call" not in text
    assert "xla_cpu" not in text
    assert len(re.findall(r"call @together\w*\(", text)) > 8
