import numpy as np
import pytest
import xarray as xr
from own_parts import Cart, Counter, counted
from support import LEARNED

import advjax as aj
from advjax.experiments.sweep import Sweep


class Recorder(Counter):
    size: int = 1
    gamma: float = 0.5
    params: dict = None


def settings(env, learner, state):
    return {
        "code": env.dt + 10 * learner.increment + 100 * learner.size + 1000 * learner.params["a"]
    }


def codes(**options):
    learner = Recorder(0, 0, params={"a": 0})
    return aj.run(
        aj.LQR(0), learner, metrics=settings, steps=0, learners=1, **options
    ).data.final_code.isel(learner=0)


def test_each_cell_of_a_grid_gets_its_own_values():
    data = codes(
        over={"dt": [1, 2, 3], "size": [2, 1], "increment": [4, 5], "a": [7, 8]}, repeats=2
    )
    assert data.dims == ("dt", "size", "increment", "a", "repeat")
    assert (data == data.dt + 10 * data.increment + 100 * data["size"] + 1000 * data.a).all()


def test_paired_lists_step_together():
    over = {"dt": [1, 2, 3], "size": [2, 1, 2], "increment": [4, 5, 6]}
    assert codes(over=over, paired=True).values.tolist() == [241, 152, 263]
    assert codes(over=over, paired=["dt", "size"]).sel(dt=2).values.tolist() == [142, 152, 162]


@pytest.mark.parametrize(
    "values",
    [
        (1, 2),
        range(1, 3),
        np.array([1, 2]),
        {2, 1},
        iter([1.0, 2.0]),
        xr.DataArray([1, 2]),
        [np.float32(1), np.array(2)],
    ],
)
def test_values_may_be_written_in_any_usual_way(values):
    assert codes(over={"env.dt": values}).values.tolist() == [1, 2]


def test_whole_parts_can_be_swept():
    rules = [aj.QLearning(), aj.AdvantageUpdating()]
    result = aj.run(aj.LQR(), rules[0], over={"alpha": [0.4, 0.5], "learner": rules}, until=LEARNED)
    for index, rule in enumerate(rules):
        alone = aj.run(aj.LQR(), rule.replace(alpha=0.5), until=LEARNED)
        assert result.steps_to_learn.sel(alpha=0.5, algorithm=repr(rule)) == alone.steps_to_learn
        np.testing.assert_allclose(result.policy([1])[1, index], alone.policy([1]))


def experiments(env, learner, over):
    parts = {"env": env, "learner": learner, "exploration": None, "experience": None}
    return [variant.experiment for variant in Sweep(over, False, None).variants(parts)]


def test_each_swept_learner_gets_its_own_default_exploration():
    rules = [aj.QLearning(), aj.ActorCritic(), aj.Dyna(aj.ActorCritic())]
    swept = experiments(aj.FiniteMDP.random(5, 2), rules[0], {"learner": rules})
    kinds = [type(each.exploration) for each in swept]
    assert kinds == [aj.EpsilonGreedy, aj.Boltzmann, aj.Boltzmann]


def test_a_dict_names_the_parts_that_it_sweeps():
    rules = {"slow": Counter(increment=1), "fast": Counter(increment=3)}
    for call in ({"learner": rules}, {"over": {"learner": rules}}):
        counts = aj.run(Cart(), metrics=counted, steps=2, **call).data.final_count
        assert counts.mean("learner").to_series().to_dict() == {"slow": 2, "fast": 6}


def test_a_cell_with_its_own_problem_gets_the_defaults_that_it_would_alone():
    trap = aj.FiniteMDP.from_arrays(np.eye(3)[None, [1, 2, 2]], [1, 1, 1])
    swept = experiments(trap, aj.QLearning(), {"dt": [100, 1]})
    limits = {each.env.dt: each.experience.episode_seconds for each in swept}
    alone = {dt: aj.Experiment(trap.replace(dt=dt), aj.QLearning()) for dt in (100, 1)}
    assert limits == {dt: each.experience.episode_seconds for dt, each in alone.items()}
    assert limits[1] != limits[100]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: aj.run(Counter(), Cart()), "The environment comes first"),
        (lambda: aj.run("Taxi-v4", Counter()), "FiniteMDP.from_gymnasium"),
        (lambda: aj.run(Cart()), "learner must be an advjax.Learner; got None"),
        (lambda: aj.run(Cart(), [Counter()], over={"learner": [Counter()]}), "its values once"),
        (lambda: aj.run(Cart(), Counter(), checkpoint=True), "checkpoint must name a folder"),
        (lambda: aj.FiniteMDP(np.ones((1, 1, 1)), np.ones((1, 1))), r"from_arrays\(P, R\)"),
        (
            lambda: aj.tune(Cart(), [Counter()], over={"mass": (1, 2)}, until=LEARNED),
            "once for each",
        ),
        (lambda: aj.LQR(gamma=1.0000001), "got 1.0000001"),
        (
            lambda: aj.run(aj.FiniteMDP.from_grid("SG"), aj.QLearning(), over={"rewards": [1]}),
            "Choose from: gamma, dt, .* sweep whole parts",
        ),
    ],
)
def test_ordinary_mistakes_are_told_the_way_out(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_a_metric_that_only_some_cells_have_is_nan_in_the_rest():
    data = aj.run(
        Cart(), Counter(), over={"env": [Cart(), aj.LQR()]}, metrics=counted, steps=2
    ).data
    assert np.isnan(data.final_policy_error).all("learner").values.tolist() == [True, False]
    assert (data.final_count == 2).all()


def test_a_number_that_stands_for_a_matrix_can_be_swept():
    env, costs = aj.LinearQuadratic(0, 1, 1, 1, dt=0, gamma=1), np.array([1, 4])
    result = aj.run(env, aj.LeastSquaresAdvantage(), over={"R": costs}, steps=40, learners=1)
    np.testing.assert_allclose(result.policy([1]).ravel(), -(costs**-0.5))


def test_only_the_swept_values_need_be_valid_together():
    assert aj.run(aj.LQR(dt=0), aj.QLearning(), over={"dt": 0.1}, steps=1).data.sizes["dt"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"over": {"gamma": [1]}}, "ambiguous; write one of: env.gamma, learner.gamma"),
        ({"over": {"noize": [1]}}, "Unknown field 'noize'. Did you mean 'noise'"),
        ({"over": {"learner.dt": [1]}}, "Unknown field 'learner.dt'"),
        ({"over": {"dt": [1], "env.dt": [2]}}, "one field twice"),
        ({"over": {"seed": [1, 2]}}, "repeats="),
        ({"over": {"dt": []}}, "is empty"),
        ({"over": [("dt", [1])]}, "over must be a dict"),
        ({"over": {"dt": [1, -2]}}, "dt must be finite and at least 0; got -2"),
        ({"over": {"dt": [1, np.nan]}}, "got nan"),
        ({"over": {"dt": [1, "0.1"]}}, "dt must be a number"),
        ({"over": {"size": [1, 1.5]}}, "size must be a whole number"),
        ({"over": {"dt": [1, 0], "noise": [0, 1]}}, "noise must be 0 at dt = 0"),
        ({"over": {"dt": [1, 2], "noise": [0]}, "paired": True}, "must have one length"),
        ({"over": {"dt": [1]}, "paired": ["noise"]}, "Unknown name in paired"),
    ],
)
def test_bad_sweeps_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        aj.run(aj.LQR(), Recorder(), **options)
