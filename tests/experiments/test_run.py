import jax
import jax.numpy as jnp
import numpy as np
import pytest
from own_parts import Cart, Counter, counted, gain
from support import LEARNED, compilations, finish, start_python

import advjax as aj
from advjax.engine.schedule import default_marks


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"learners": 0}, "learners must be a whole number from 1"),
        ({"learners": 2.5}, "learners must be a whole number"),
        ({"steps": -1}, "steps must be"),
        ({"steps": np.nan}, "steps must be"),
        ({"steps": 5, "seconds": 5}, "steps or seconds, not both"),
        ({"seconds": 1, "env": aj.LQR(0), "learner": aj.AdvantageUpdating()}, "never pass"),
        ({"seed": "1"}, "seed must be"),
        ({"repeats": 0}, "repeats must be"),
        ({"until": 1e-3}, "until must be like"),
        ({"until": aj.below("policy_eror", 1)}, "Did you mean 'policy_error'"),
        ({"dtype": "int32"}, "dtype must be float32 or float64"),
        ({"record": [5, 10**6]}, "A step in record must be"),
        ({"env": aj.LQR}, r"write LQR\(\)"),
        ({"env": aj.QLearning(), "learner": aj.LQR()}, "env must be an advjax.Environment"),
        ({"metrics": ["policy_error"]}, "metrics must be a function"),
        ({"metrics": lambda *_: {"x": jnp.ones(2)}}, "'x' must be one number"),
        ({"metrics": lambda *_: {"status": 1.0}}, "would name two things"),
        ({"learners": 10**13}, r"need at least [\d,.]+ GB"),
        ({"over": {"dt": range(1, 10**6), "alpha": range(1, 10**6)}}, "999,998,000,001 cells"),
    ],
)
def test_bad_arguments_are_named_before_compiling(arguments, message):
    with (
        compilations() as compiled,
        pytest.raises((TypeError, ValueError, MemoryError), match=message),
    ):
        aj.run(**{"env": aj.LQR(), "learner": aj.QLearning()} | arguments)
    assert not compiled


def test_changing_numbers_never_recompiles():
    aj.run(aj.LQR(), aj.QLearning(1), until=LEARNED, steps=10)
    with compilations() as compiled:
        aj.run(
            aj.LQR(1, np.float32(0.5), 2),
            aj.QLearning(np.int64(1)),
            until=aj.below("policy_error", 2),
            steps=1e2,
            seed=np.uint8(4),
        )
        aj.run(
            aj.LQR(),
            aj.QLearning(1),
            over={"gamma": [0.5, 1], "epsilon": np.linspace(0, 1, 7)},
            repeats=2,
            until=LEARNED,
            steps=50,
        )
        aj.run(aj.LQR(), aj.QLearning(1), until=LEARNED, steps=10, learners=99)
    assert not compiled


def test_a_function_is_compiled_by_what_it_computes():
    scale = {"value": 1.0}

    def metric(env, learner, state):
        return {"count": scale["value"] * state["count"]}

    def final(metrics):
        return aj.run(
            aj.LQR(), Counter(), metrics=metrics, steps=5, learners=1
        ).data.final_count.item()

    assert final(metric) == 5
    with compilations() as compiled:
        assert final(lambda *arguments: metric(*arguments)) == 5
    assert not compiled
    scale["value"] = 2.0
    assert final(metric) == 10


def test_seeds_repeats_and_learners_draw_differently_and_a_seed_repeats():
    def draws(**options):
        return aj.run(aj.LQR(), Counter(), repeats=2, **{"steps": 40} | options).parameters["draw"]

    np.testing.assert_array_equal(draws(), draws())
    np.testing.assert_array_equal(draws()[:, :7], draws(learners=7))
    assert len(np.unique([draws(), draws(seed=1), draws(seed=2**64 - 1), draws(steps=72)])) == 800


def test_recording_is_bounded_and_can_be_chosen():
    assert len(default_marks(10**9, 100)) < 210
    for record, steps in ((4, [0, 25, 50, 75, 100]), ([100, 3.0, 3], [3, 100]), (range(2), [0, 1])):
        data = aj.run(aj.LQR(), Counter(), metrics=counted, steps=100, record=record).data
        assert data.step.values.tolist() == data["count"].values.tolist() == steps


def test_a_budget_in_seconds_is_a_whole_number_of_steps_for_each_cell():
    over = {"dt": [1e-4, 0.1, 0.3]}
    data = aj.run(aj.LQR(), Counter(), metrics=counted, over=over, seconds=10, learners=1).data
    assert data.final_count.values.ravel().tolist() == [100_000, 100, 33]
    assert data["count"].sel(step=100).values[1] == 100


def test_exploration_is_an_option():
    def actions(epsilon):
        experiment = aj.Experiment(aj.LQR(), Counter(0), aj.EpsilonGreedy(epsilon))
        keys = jax.random.split(jax.random.key(0), 4000)
        return jax.lax.scan(experiment.step, experiment.init(keys[0]), keys)[1].action

    assert np.mean(actions(0.2) != 0) == pytest.approx(0.2, abs=0.03)
    greedy = aj.run(aj.LQR(), aj.QLearning(), exploration=aj.EpsilonGreedy(0), until=LEARNED)
    assert np.isnan(greedy.steps_to_learn)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_users_environment_is_learned_and_swept(dtype):
    masses = np.array([1, 2])
    result = aj.run(
        Cart(dt=0),
        aj.AdvantageUpdating(),
        over={"mass": masses},
        metrics=gain,
        steps=5000,
        dtype=dtype,
    )
    decay = -np.log(0.9) * masses
    exact = (np.sqrt(decay**2 + 4) - decay) / 2
    np.testing.assert_allclose(result.data.final_gain.mean("learner"), exact, 1e-4)
    assert result.policy([[0.5]]).dtype == dtype
    with pytest.raises(ValueError, match="mass must be positive"):
        aj.run(Cart(), aj.QLearning(), over={"mass": [1, -1]})
    with pytest.raises(ValueError, match="dt must be"):
        aj.run(Cart(), aj.QLearning(), over={"dt": [1, -1]})


def test_a_users_transition_is_tidied_or_its_fault_is_named():
    def run(**changes):
        class Edited(Cart):
            def step(self, x, u, key):
                return super().step(x, u, key)._replace(**{k: f(x, u) for k, f in changes.items()})

        return aj.run(Edited(), aj.LeastSquaresAdvantage(), steps=20, learners=1).policy([1])

    np.testing.assert_allclose(run(reward_rate=lambda x, u: -(x**2) - u**2), run())
    with pytest.raises(ValueError, match=r"next_state of shape \(1,\); got shapes \(\) and \(\)"):
        run(next_state=lambda x, u: x[0])


class Awkward(aj.Learner):
    """Keeps a key, a count and a large array, and branches, loops and sorts."""

    def init(self, key):
        return {"key": key, "count": 0, "seen": jnp.zeros(50), "empty": jnp.zeros(0)}

    def update(self, state, transition, key):
        key, used = jax.random.split(state["key"])
        seen = jnp.sort(state["seen"].at[0].set(jax.random.uniform(used) + 1))
        count = jax.lax.cond(seen[0] > 0, lambda n: n, lambda n: n + 1, state["count"])
        return {**state, "key": key, "count": count, "seen": seen}

    def act(self, state, x):
        return -x


def test_a_users_learner_may_use_all_of_jax():
    result = aj.run(aj.LQR(0, 1), Awkward(), learners=5, steps=60)
    assert result.parameters["count"].tolist() == [49] * 5
    assert len(np.unique(result.parameters["seen"])) == 250
    assert result.data.final_policy_error.max() < 1e-15
    assert result.policy([0.5])[0, 0, 0] == -0.5


@pytest.mark.parametrize(
    "state", [(), jnp.zeros(0), np.zeros(2**16)], ids=["none", "empty", "large"]
)
def test_a_learner_that_never_changes_runs(state):
    """The kernel then has arguments that it does not need, which JAX 0.10 must not notice."""

    class Fixed(aj.Learner):
        def init(self, key):
            return state

        def update(self, state, transition, key):
            return state

        def act(self, state, x):
            return -x

    result = aj.run(aj.LQR(0, 1), Fixed(), learners=9, steps=50, until=aj.above("policy_error", 1))
    assert (result.data.steps_run, result.data.final_policy_error.max()) == (50, 0)


def test_a_step_that_changes_the_states_shape_is_named():
    class Growing(Counter):
        def update(self, state, transition, key):
            return state | {"count": transition.state}

    with pytest.raises(ValueError, match="keep the state's shapes"):
        aj.run(aj.LQR(), Growing())


@pytest.mark.parametrize("x64", ["0", "1"])
def test_nothing_global_changes_and_heavy_libraries_load_late(x64):
    code = """
import os, sys, jax
before = dict(jax.config.values), dict(os.environ)
import advjax as aj
assert not {"xarray", "matplotlib", "optax", "scipy.special", "pandas"} & set(sys.modules)
with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
    result = aj.run(aj.LQR(dt=1e-8), aj.AdvantageUpdating(), steps=2000)
assert result.data.final_policy_error.max() < 1e-12
assert result.policy([1]).dtype == "float64"
assert before == (dict(jax.config.values), dict(os.environ))
import matplotlib
style = {name: matplotlib.rcParams[name] for name in matplotlib.rcParams if name != "backend"}
result.plot()
assert all(matplotlib.rcParams[name] == value for name, value in style.items())
"""
    finish(start_python(code, JAX_ENABLE_X64=x64, MPLBACKEND="agg"))
