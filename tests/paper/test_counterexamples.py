import numpy as np
import pytest
from finite_support import run

import advjax as aj
from advjax.paper import pitfalls
from advjax.paper.pitfalls import AMENDED, PRINTED, problem, replay

RING = problem(pitfalls.RING)


def test_r_learning_sits_still_where_the_others_learn():
    mdp, table = problem(pitfalls.TWO_STATES), aj.Table(pitfalls.STILL_R_VALUES)
    state = run(mdp, aj.RLearning(0.3, 0.7, table)).parameters
    assert (state.values == [[10, 10], [0, 0]]).all()
    assert (state.rho == 0).all()
    assert aj.average_reward(mdp).policy.tolist() == [0, 0]
    for learner in (
        aj.QLearning(function=table),
        aj.AdvantageUpdating(function=aj.Table([[0, 1]] * 2), value_function=aj.Table()),
    ):
        assert (run(mdp, learner).policy([0, 1]) == 0).all()


@pytest.mark.parametrize(("cycle", "greedy_b"), [(PRINTED, 3), (AMENDED, 4)])
def test_change_in_value_cycles_and_is_drawn_back(cycle, greedy_b):
    (change, value), policies = replay(RING, cycle.learners()["change in value"], cycle.updates, 3)
    assert policies[0].sum() == policies[-1].sum() == greedy_b
    for table in (change, value):
        np.testing.assert_allclose(table[28:], table[:-28], atol=1e-13, rtol=0)
        np.testing.assert_allclose(table[7], np.roll(table[0], 2, axis=0), atol=1e-13, rtol=0)

    offset = np.random.default_rng(1).uniform(-0.01, 0.01, (8, 3))
    moved, _ = replay(RING, cycle.learners(offset)["change in value"], cycle.updates, 100)
    np.testing.assert_allclose(moved.value[-1], value[0], atol=1e-10, rtol=0)


@pytest.mark.parametrize("name", ["Q-learning", "advantage updating"])
def test_the_other_rules_leave_the_cycle(name):
    _, policies = replay(RING, PRINTED.learners()[name], PRINTED.updates, 20)
    assert policies[0].any()
    assert not policies[-100:].any()
