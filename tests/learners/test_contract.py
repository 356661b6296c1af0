"""What every rule that takes one transition at a time must do."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from finite_support import transition

import advjax as aj

KEY, MDP = jax.random.key(0), aj.FiniteMDP.random(2, 1)
RULES = [
    aj.QLearning(0.5),
    aj.AdvantageUpdating(0.5),
    aj.AdvantageLearning(0.5),
    aj.ResidualGradient(0.1, next_states=1),
    aj.RLearning(0.5, 0.5),
    aj.ChangeInValue(0.5, 0.5),
    aj.ActorCritic(0.1, 0.5),
    aj.CertaintyEquivalence(),
]
every_rule = pytest.mark.parametrize("rule", RULES, ids=lambda rule: type(rule).__name__)


@every_rule
def test_only_a_step_that_goes_on_depends_on_the_next_states_value(rule):
    def learned_in_state_0(next_value, ended):
        values = jnp.array([0, 1.0]) * next_value
        tables = {"function": aj.Table(values[:, None]), "value_function": aj.Table(values)}
        learner = rule.replace(**{k: v for k, v in tables.items() if hasattr(rule, k)}).prepare(MDP)
        state = learner.update(learner.init(KEY), transition(0, 0, 1, 1, ended), KEY)
        return learner.preferences(state, 0)[0]

    cases = np.array([0, 4, 0, 4.0]), np.array([True, True, False, False])
    ended, ended_before_more, went_on, went_on_to_more = jax.jit(jax.vmap(learned_in_state_0))(
        *cases
    )
    assert 0 < ended == ended_before_more == went_on < went_on_to_more


@every_rule
def test_a_function_must_be_an_instance_of_one(rule):
    with pytest.raises(TypeError, match=r"write Table\(\)"):
        rule.replace(function=aj.Table)
    with pytest.raises(TypeError, match=r"function must be an advjax\.\w+; got 'table'"):
        rule.replace(function="table")


@every_rule
def test_batches_are_refused(rule):
    with pytest.raises(TypeError, match="one transition at a time"):
        aj.Experiment(MDP, rule, experience=aj.Batches(aj.RandomStates()))
