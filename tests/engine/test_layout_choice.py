import jax
import jax.numpy as jnp
import numpy as np
import pytest

import advjax as aj
from advjax.engine.stages import Stages, numerics
from advjax.engine.trace import Trace


class Rule(aj.Learner):
    change: object = None
    turns: float = 3.0

    def init(self, key):
        return jnp.ones(300)

    def act(self, state, x):
        return x

    def update(self, state, transition, key):
        return self.change(state, self.turns)


def sorting_until(is_done):
    def change(w, turns):
        def again(carry):
            return carry[0] + 1, jnp.sort(carry[1])

        return jax.lax.while_loop(lambda c: ~is_done(*c, turns), again, (0, w))[1]

    return change


def stages_for(change):
    with numerics():
        return Stages(Trace(jax.tree.map(np.asarray, aj.Experiment(aj.LQR(), Rule(change)))), None)


@pytest.mark.parametrize(
    ("change", "goes_alone"),
    [
        (lambda w, _: 0.5 * w, True),
        (lambda w, _: w.at[w[0].astype(int)].add(1), False),
        (sorting_until(lambda n, w, turns: n > w[0]), True),
        (sorting_until(lambda n, w, turns: n > turns), False),
    ],
    ids=["long arrays", "a table", "an uneven loop", "an even loop"],
)
def test_learners_go_alone_only_where_company_slows_them(change, goes_alone):
    assert stages_for(change).goes_alone == goes_alone


def test_costly_work_on_constants_leaves_the_step():
    stages = stages_for(lambda w, _: w * jnp.linalg.inv(np.eye(9) + 1)[0, 0])
    assert "lu" in [op.primitive.name for op in stages.shared_constants.ops]
    assert "lu" not in [op.primitive.name for op in stages.step.ops]


def test_an_uneven_measurement_is_each_learners_own_in_any_cell():
    def doublings(env, learner, w):
        limit = learner.turns / jnp.abs(w[0])
        return {"count": jax.lax.while_loop(lambda n: 2.0**n < limit, lambda n: n + 1, 0)}

    class Drawn(Rule):
        def init(self, key):
            return jax.random.uniform(key, (1,))

    rule, over = Drawn(lambda w, _: w), {"turns": [2.0, 64.0]}
    result = aj.run(aj.LQR(), rule, over=over, metrics=doublings, learners=5, steps=1)
    expected = np.ceil(np.log2(np.array([[2], [64]]) / result.parameters[..., 0]))
    np.testing.assert_array_equal(result.data.final_count, expected)
