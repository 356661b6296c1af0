import jax
import numpy as np
import optax
import pytest
from finite_support import run

import advjax as aj

F = aj.FiniteMDP
KEYS = jax.random.split(jax.random.key(0), 20_000)


def shares(exploration, values, dt=1.0, habit=()):
    """How often each of four actions is chosen in a state that lacks the third."""
    mdp = F.from_arrays(np.ones((4, 1, 1)), [1], dt=dt, available=[[1, 1, 0, 1]])
    rule = aj.QLearning(0.1, aj.Table([values])).prepare(mdp)
    state = rule.init(KEYS[0])
    chosen = jax.vmap(lambda key: exploration.choose(habit, mdp, rule, state, 0, key)[1])(KEYS)
    return np.bincount(chosen, minlength=4) / len(KEYS)


@pytest.mark.parametrize(
    ("exploration", "values", "options", "weights"),
    [
        (aj.EpsilonGreedy(0), [0, 0, 0, 0], {}, [1, 1, 0, 1]),
        (aj.EpsilonGreedy(0), [2, 1, 9, 2], {}, [1, 0, 0, 1]),
        (aj.EpsilonGreedy(0.3), [1, 2, 9, 0], {}, [1, 8, 0, 1]),
        (
            aj.EpsilonGreedy(optax.linear_schedule(1, 0, 10)),
            [1, 2, 9, 0],
            {"habit": 7},
            [1, 8, 0, 1],
        ),
        (aj.Boltzmann(2), [1000, 1002, 0, 1004], {}, [1, np.e, 0, np.e**2]),
        (aj.Boltzmann(2), [0, 0.02, 9, 0.04], {"dt": 0.01}, [1, np.e, 0, np.e**2]),
        (aj.Boltzmann(optax.linear_schedule(1, 0, 10)), [1, 2, 9, 2], {"habit": 10}, [0, 1, 0, 1]),
    ],
)
def test_chances_of_each_action(exploration, values, options, weights):
    found, chances = shares(exploration, values, **options), np.divide(weights, sum(weights))
    assert (np.abs(found - chances) <= 5 * np.sqrt(chances / len(KEYS))).all()


def test_a_schedule_follows_the_step_count():
    mdp = F.from_arrays(np.ones((2, 1, 1)), [[0, 1]])
    exploration = aj.EpsilonGreedy(optax.piecewise_constant_schedule(1, {1000: 0}))
    result = run(mdp, aj.QLearning(0.1), exploration=exploration, steps=3000, record=3)
    np.testing.assert_allclose(np.diff(result.data.reward), [500, 1000, 1000], atol=25)


def test_boltzmann_needs_listed_actions():
    with pytest.raises(TypeError, match="Boltzmann needs discrete actions"):
        run(aj.LQR(), aj.QLearning(), exploration=aj.Boltzmann())


def test_an_end_does_not_bootstrap_and_a_time_limit_does():
    P, ends = np.eye(3)[None, [1, 2, 0]], np.zeros((1, 3, 3), bool)
    ends[0, 2, 0] = True
    mdp, learner = (
        F.from_arrays(P, [1, 2, 4], gamma=0.5, start=0, terminal=ends),
        aj.QLearning(1, aj.Table(8)),
    )
    whole = run(mdp, learner, steps=31)
    cut = run(mdp, learner, steps=31, experience=aj.Trajectories(episode_seconds=2))
    assert whole.parameters[0, :, 0].tolist() == [3, 4, 4]
    assert cut.parameters[0, :, 0].tolist() == [4, 6, 8]
    for result, tally in ((whole, [71, 10, 7, 3]), (cut, [46, 15, 3, 2])):
        names = ["reward", "episodes", "episode_reward", "episode_steps"]
        assert [result.data[name][-1] for name in names] == tally
        assert np.isnan(result.data.episode_steps[0])


def test_trajectories_restart_by_default_only_where_they_could_be_trapped():
    def limit(successors, **options):
        mdp = F.from_arrays(np.eye(3)[None, successors], [1, 1, 1], **options)
        return aj.Experiment(mdp, aj.QLearning()).experience.episode_seconds

    assert limit([1, 2, 0]) is None
    assert limit([1, 2, 2], terminal=2) is None
    assert limit([1, 2, 2]) > 3
