import jax.numpy as jnp
import numpy as np
import pytest
from own_parts import Counter, counted
from support import LEARNED, read_table

import advjax as aj


class Peaked(Counter):
    """Counts fastest at a = 0.37 and b = 0.052."""

    a: float = 0.37
    b: float = 0.052

    def update(self, state, transition, key):
        distance = jnp.log(self.a / 0.37) ** 2 + jnp.log(self.b / 0.052) ** 2
        return state | {"count": state["count"] + 1 / (1 + 20 * distance)}


def tune_peaked(**over):
    until = aj.above("count", 1000)
    return aj.tune(
        aj.LQR(), Peaked(), over=over, until=until, metrics=counted, learners=1, repeats=1
    )


def test_it_finds_a_known_best_to_two_digits():
    assert tune_peaked(a=(0, 2)).best == {"a": 0.37}
    both = tune_peaked(a=(0.01, 2), b=[0.001, 1])
    assert (both.best, both.at_edge, both.steps_to_learn) == ({"a": 0.37, "b": 0.052}, [], 1001)


@pytest.mark.parametrize(("bounds", "best"), [((0.01, 0.2), 0.2), ((0.555, 3), 0.56)])
def test_it_says_when_the_best_is_on_the_edge(bounds, best):
    tuning = tune_peaked(a=bounds)
    assert (tuning.best, tuning.at_edge) == ({"a": best}, ["a"])
    assert "edge of its range" in repr(tuning)


@pytest.mark.parametrize(
    ("table", "axis", "index"),
    [("table2.csv", "noise", 3), ("table3.csv", "dt", 0), ("table3.csv", "dt", 4)],
)
def test_it_does_as_well_as_the_papers_rates_on_fresh_seeds(table, axis, index):
    row = read_table(table)[index]
    env = aj.LQR(**{axis: row[axis]})
    tuning = aj.tune(env, aj.QLearning(), over={"alpha": (0.01, 2)}, until=LEARNED, seed=7)
    assert tuning.result.settings["seed"] != 7
    assert tuning.steps_to_learn == np.median(tuning.result.steps_to_learn.fillna(np.inf))
    assert tuning.steps_to_learn < 1.05 * row["q_median"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"over": {"alpha": [0.1, 0.5, 1]}}, "must be a range"),
        ({"over": {"alpha": (2, 1)}}, "from low to high"),
        ({"over": {"alpha": (-1, 1)}}, "at least 0"),
        ({"over": {"alpha": (1.01, 1.02)}}, "no number of two significant digits"),
        ({"over": {"alfa": (0.1, 1)}}, "Did you mean 'alpha'"),
        ({"over": {}}, "1 to 5 rates"),
        ({"checkpoint": "folder"}, "does not take checkpoint"),
        ({"steps": 20}, "No rates tried"),
    ],
)
def test_bad_searches_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        aj.tune(
            aj.LQR(), aj.QLearning(), **{"over": {"alpha": (0.1, 1)}, "until": LEARNED} | options
        )
