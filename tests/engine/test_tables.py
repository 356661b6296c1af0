import functools
import re
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import advjax as aj
from advjax.core.arrays import cast_reals
from advjax.engine import hints, streams
from advjax.engine.stages import numerics, stages_of
from advjax.engine.tiles import choose_tiling
from advjax.engine.trace import Trace
from advjax.engine.workers import compile_for, traced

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
    steps = [body for body in text.split("\n\n") if re.search(r"%vmap\S*barrier\S* = ", body)]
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


TABLE = np.arange(120.0).reshape(10, 4, 3)
# Each maps a table and three indices, which may be out of range on either side, to a table.
LOOKUPS = [
    lambda t, i, j, k: t.at[i, j, k].add(t[k, i, j] + t[i].max() + t[j, k].sum()),
    lambda t, i, j, k: t.at[i, j, k].set(t[0, 0, 0] + jnp.asarray(TABLE)[j, i, k]),
    lambda t, i, j, k: t.at[i, j, k].set(-1.0, mode="clip"),
    lambda t, i, j, k: t.at[jnp.stack([i, j, i]), 1, k].add(t[jnp.stack([k, j, i]), j, 2]),
    lambda t, i, j, k: t.at[0, 0, 0].add(t[jnp.stack([i, j])].ravel() @ np.arange(24.0)),
    lambda t, i, j, k: lax.switch(j, [lambda: t.at[i, 0, 0].add(1), lambda: t, lambda: t / 2]),
]
OTHER_LOOKUPS = [
    lambda t, i, j, k: t.at[i].set(t[:, j, k].sum()).at[:, j].add(t.at[k].get(fill_value=7)[0, 0]),
    lambda t, i, j, k: t.at[i, j].multiply(t.at[i, j, k].get(mode="fill", fill_value=1) / 99),
]


class Indexer(aj.Learner):
    change: Any = None

    def init(self, key):
        return jnp.asarray(TABLE)

    def act(self, state, x):
        return x

    def update(self, state, transition, key):
        index = (jax.random.uniform(key, (3,)) * np.array([26, 12, 10])).astype(int)
        return self.change(state, *(index - np.array([13, 6, 5])))


@pytest.mark.parametrize(
    "lookups", [LOOKUPS[:5], LOOKUPS[5:] + OTHER_LOOKUPS], ids=["fast", "slow"]
)
def test_a_users_indexing_means_what_it_does_in_jax(lookups):
    def change(table, *index):
        return functools.reduce(lambda table, lookup: lookup(table, *index), lookups, table)

    experiment = aj.Experiment(aj.LQR(), Indexer(change))
    found = aj.run(aj.LQR(), Indexer(change), learners=5, steps=40, record=1).parameters
    with numerics():
        words = streams.learner_word(jnp.uint64(0), jnp.uint64(0), jnp.arange(5, dtype=np.uint64))

        def live(word):
            keys = jax.vmap(streams.to_key)(word ^ streams.step_mask(np.arange(40, dtype="u8")))
            return lax.scan(experiment.step, experiment.init(streams.to_key(word)), keys)[0].learner

        np.testing.assert_allclose(found, jax.jit(lambda ws: lax.map(live, ws))(words), 1e-12)
        assert stages_of(trace_of(experiment), None).is_light == (lookups[0] is LOOKUPS[0])


def trace_of(experiment):
    return Trace(jax.tree.map(np.asarray, cast_reals(experiment.with_optimum(), float)))


def test_a_branch_in_a_users_rule_stays_on_the_fast_path():
    def change(table, i, j, k):
        inner = lambda: lax.cond(k > 0, jnp.sin, jnp.cos, table[i, j, k])  # noqa: E731
        return table.at[i, j, k].set(lax.cond(i > 0, inner, lambda: 1.0))

    with numerics():
        assert stages_of(trace_of(aj.Experiment(aj.LQR(), Indexer(change))), None).is_light


def test_large_tables_are_stepped_in_one_kernel_and_measured_only_on_request(tmp_path):
    measured = []

    def note(weight):
        measured.append(weight)
        return weight

    def metrics(env, learner, state):
        weight = state[0].astype("float32")
        return {"weight": jax.pure_callback(note, weight, weight, vmap_method="expand_dims")}

    learner = aj.QLearning(function=aj.CMAC(20_000))
    aj.run(aj.LQR(), learner, learners=4, steps=1000, record=1, metrics=metrics)
    assert 1 <= len(measured) <= 2
    with numerics():
        stages = stages_of(trace_of(aj.Experiment(aj.LQR(), learner)), 0)
        tiling = choose_tiling("cpu", 1, 1, 16, stages.state_bytes, stages.is_light)
        _, advance = traced(stages, tiling, jax.devices("cpu")[0])
        options = hints.compiler_options("cpu", True) | {"xla_dump_to": str(tmp_path)}
        advance.lower().compile(options)
    assert tiling.tiles == 1
    assert not [path.name for path in tmp_path.glob("*gather*.o")]
