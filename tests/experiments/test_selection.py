import numpy as np
import pytest

import advjax as aj

RULES = [aj.QLearning(), aj.AdvantageUpdating()]
DTS = [0.3, 0.1 / 3, 0.1]


@pytest.fixture(scope="module")
def sweep():
    return aj.run(aj.LQR(), RULES, over={"dt": DTS}, repeats=2, steps=40)


@pytest.mark.parametrize(
    ("where", "index"),
    [
        ({"dt": 0.0333333}, np.s_[:, 1]),
        ({"dt": 0.1 + 0.2}, np.s_[:, 0]),
        ({"dt": [0.1, 0.3]}, np.s_[:, [2, 0]]),
        ({"dt": slice(0.05, None)}, np.s_[:, [0, 2]]),
        ({"algorithm": "AdvantageUpdating"}, np.s_[1]),
        ({"algorithm": slice("QLearning")}, np.s_[:1]),
        ({"algorithm": "QLearning()", "repeat": 1}, np.s_[0, :, 1]),
        ({"learner": RULES[1], "dt": 0.1, "repeat": 0}, np.s_[1, 2, 0]),
        ({"learner": [aj.AdvantageUpdating, aj.QLearning]}, np.s_[::-1]),
    ],
)
def test_a_selection_has_its_cells_data_and_policies(sweep, where, index):
    part = sweep.sel(where)
    np.testing.assert_array_equal(part.data.policy_error, sweep.data.policy_error.values[index])
    controller = part.controller(3, {name: part.data[name][-1].item() for name in dims(part)})
    last = sweep.policy(1)[index][(-1,) * len(dims(part))]
    np.testing.assert_allclose(controller([1]), last[3, 0])


def dims(result):
    return result.data.outcome.dims


def test_a_selection_is_a_whole_result(sweep, tmp_path):
    part = sweep.sel(algorithm="AdvantageUpdating").sel(dt=0.1)
    alone = aj.run(aj.LQR(dt=0.1), RULES[1], repeats=2, steps=40)
    part.save(tmp_path / "part.npz")
    part = aj.load(tmp_path / "part.npz")
    np.testing.assert_allclose(part.policy([1]), alone.policy([1]))
    np.testing.assert_allclose(part.parameters[0], alone.parameters[0])
    assert part.data.attrs == alone.data.attrs
    assert repr(part) == f"{alone}\nAt algorithm = AdvantageUpdating(), dt = 0.1."


def test_any_of_the_paired_names_selects():
    over = {"dt": [0.1, 0.1, 0.2], "alpha": [0.4, 0.5, 0.5]}
    result = aj.run(aj.LQR(), RULES[0], over=over, paired=True, steps=40)
    assert result.sel(alpha=0.5).data.dt.values.tolist() == [0.1, 0.2]
    np.testing.assert_array_equal(result.sel(dt=0.1, alpha=0.5).parameters, result.parameters[1])
    with pytest.raises(ValueError, match="No cell has"):
        result.sel(dt=0.2, alpha=0.4)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"dt": 0.03}, r"No cell has dt = 0.03. Choose from: 0.3, 0.0333333, 0.1$"),
        ({"algorithm": "Q"}, r"Choose from: QLearning\(\), AdvantageUpdating\(\)"),
        ({"algoritm": "Q"}, "Did you mean 'algorithm'"),
        ({"dt": []}, "No cell has"),
    ],
)
def test_a_wrong_selection_lists_the_choices(sweep, where, message):
    for call in (sweep.sel, lambda w: sweep.plot(where=w), lambda w: sweep.controller(0, w)):
        with pytest.raises(ValueError, match=message):
            call(where)
