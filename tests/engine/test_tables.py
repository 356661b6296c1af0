import re

import jax
import numpy as np
import pytest

import advjax as aj
from advjax.core.arrays import cast_reals
from advjax.engine import streams
from advjax.engine.stages import numerics, stages_of
from advjax.engine.tiles import choose_tiling
from advjax.engine.trace import Trace
from advjax.engine.workers import compile_for

MDP = aj.FiniteMDP.random(50, 4)
LEARNERS = [aj.AdvantageUpdating(), aj.Dyna(aj.QLearning(0.1), 6)]


@pytest.mark.parametrize("learner", [*LEARNERS, aj.RLearning(), aj.Dyna(model="given")], ids=repr)
def test_a_step_is_one_kernel_that_copies_no_table(learner):
    with numerics():
        task = cast_reals(aj.Experiment(MDP, learner).with_optimum(), float)
        stages = stages_of(Trace(jax.tree.map(np.asarray, task)), None)
        tiling = choose_tiling("cpu", 2, 1, 128, stages.state_bytes, stages.is_light)
        text = compile_for(stages, tiling, jax.devices("cpu")[0]).advance.as_text()
    assert stages.is_light
    steps = [body for body in text.split("\n\n") if re.search(r"to_apply=%\S*_first", body)]
    assert steps
    for shape in re.findall(r"= \w+\[([\d,]+)\]\S* copy\(", "".join(steps)):
        assert np.prod(list(map(int, shape.split(",")))) <= 4 * tiling.lanes


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_rewritten_lookups_give_what_plain_jax_gives(learner):
    found = aj.run(MDP, learner, learners=3, steps=300, record=1, progress=False).parameters
    experiment = aj.Experiment(MDP, learner)
    with numerics():
        word = streams.learner_word(*map(jax.numpy.uint64, (0, 0, 2)))
        keys = jax.vmap(streams.to_key)(word ^ streams.step_mask(np.arange(300, dtype=np.uint64)))
        state, _ = jax.lax.scan(experiment.step, experiment.init(streams.to_key(word)), keys)
    for ours, plain in zip(*map(jax.tree.leaves, (found, state.learner)), strict=True):
        np.testing.assert_allclose(ours[2], plain, atol=1e-12)
