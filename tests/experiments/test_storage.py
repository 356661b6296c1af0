import numpy as np
import pytest
from own_parts import Cart, Counter, counted, gain
from support import DATA, LEARNED

import advjax as aj
from advjax.experiments.encoding import decode

STATES = [[0.3], [-1]]


def round_trip(result, folder, **parts):
    result.save(folder / "new" / "result.advjax")
    return aj.load(str(folder / "new" / "result.advjax"), **parts)


@pytest.mark.parametrize(
    "options",
    [
        {"dtype": "float32", "seed": 2**63},
        {"over": {"dt": [0.1, 1], "alpha": [0.4, 9]}, "repeats": 2, "until": LEARNED},
        {"over": {"learner": [aj.QLearning(), aj.AdvantageUpdating(normalisations=2)]}},
    ],
)
def test_everything_round_trips(options, tmp_path):
    result = aj.run(aj.LQR(), aj.AdvantageUpdating(), learners=9, steps=500, **options)
    loaded = round_trip(round_trip(result, tmp_path), tmp_path)
    assert loaded.data.identical(result.data)
    assert repr(loaded) == repr(result)
    np.testing.assert_array_equal(loaded.policy(STATES), result.policy(STATES), strict=True)


def test_large_step_counts_round_trip(tmp_path):
    result = aj.run(aj.LQR(), aj.QLearning(), steps=2**40 + 1, until=LEARNED, learners=9)
    for name in ("steps_to_learn", "steps_run"):
        result.variables[name][1][...] = 2**40 + 1
    loaded = round_trip(result, tmp_path)
    assert loaded.steps_to_learn == loaded.data.steps_run == loaded.settings["steps"] == 2**40 + 1


def test_a_users_learner_loads_without_its_code_and_acts_with_it(tmp_path):
    result = aj.run(aj.LQR(), Counter(), over={"increment": [1, 2]}, metrics=counted, steps=7)
    bare = round_trip(result, tmp_path)
    assert bare.data.identical(result.data)
    np.testing.assert_array_equal(bare.parameters["draw"], result.parameters["draw"])
    with pytest.raises(ValueError, match=r"aj.load\(path, env=..., learner=...\)"):
        bare.policy(STATES)
    restored = round_trip(bare, tmp_path, learner=Counter(increment=99))
    np.testing.assert_array_equal(restored.policy(STATES), result.policy(STATES))
    with pytest.raises(ValueError, match="your own Counter"):
        round_trip(result, tmp_path, learner=aj.QLearning())


def test_a_users_environment_is_restored(tmp_path):
    result = aj.run(Cart(mass=2), aj.AdvantageUpdating(), metrics=gain, steps=100)
    restored = round_trip(result, tmp_path, env=Cart())
    np.testing.assert_array_equal(restored.policy(STATES), result.policy(STATES))


def test_each_of_several_users_learners_gets_its_own_code_back(tmp_path):
    class Opposite(Counter):
        def act(self, state, x):
            return -super().act(state, x)

    rules = [Counter(), Opposite()]
    result = aj.run(aj.LQR(), rules, over={"increment": [1, 2]}, metrics=counted, steps=7)
    restored = round_trip(result, tmp_path, learner=rules)
    assert restored.policy(0)[:, :, 0].ravel().tolist() == [7, 14, -7, -14]
    with pytest.raises(ValueError, match="learner must list the file's 2; got 1"):
        round_trip(result, tmp_path, learner=rules[:1])


def test_a_users_class_loads_after_its_base_has_gained_a_field():
    class Mine(aj.EpsilonGreedy):
        size: float = 1.0

    restored = decode({"own class": "Mine", "fields": {"size": 2.0}}, {}, Mine(0.9))
    assert (restored.size, restored.epsilon) == (2, aj.EpsilonGreedy().epsilon)
    with pytest.raises(LookupError, match="Mine"):
        decode({"own class": "Mine", "fields": {"epsilon": 0.1}}, {}, Mine())


def test_built_in_classes_have_unique_names():
    """Files name a class, and not its module."""

    def family(cls):
        return {cls}.union(*map(family, cls.__subclasses__()))

    names = [cls.__name__ for cls in family(aj.Component) if cls.__module__.startswith("advjax.")]
    assert len(names) == len(set(names))


def test_wrong_files_are_named(tmp_path):
    (tmp_path / "text").write_text("dt,steps")
    with pytest.raises(ValueError, match="not a whole advjax result"):
        aj.load(tmp_path / "text")
    with pytest.raises(FileNotFoundError):
        aj.load(tmp_path / "missing")
    with pytest.raises(IsADirectoryError, match="repeat the call of run"):
        aj.load(tmp_path)
    result = aj.run(aj.LQR(), aj.QLearning(), steps=1)
    with pytest.raises(IsADirectoryError, match="is a folder"):
        result.save(tmp_path)
    with pytest.raises(ValueError, match=r"to_dataframe\(\).to_csv"):
        result.save(tmp_path / "table.csv")
    with pytest.raises(ValueError, match="holds a Novelty, which this advjax lacks"):
        decode({"class": "Novelty", "fields": {}}, {})


def test_a_stored_result_of_format_1_opens():
    result = aj.load(DATA / "format-1" / "result.npz")
    assert result.steps_to_learn.dims == ("algorithm", "dt")
    assert (result.data.outcome == "learned").all()
    best = [aj.solve(aj.LQR(dt)).policy(0.5) for dt in result.data.dt.values]
    np.testing.assert_allclose(result.policy([0.5]).mean((2, 3, 4)), [best, best], atol=1e-3)
