import functools

import jax
import numpy as np
import pytest
from own_parts import Counter, counted
from support import LEARNED

import advjax as aj
from advjax.engine import driver, hints, kernel, streams, tiles
from advjax.engine.job import Job
from advjax.engine.ledger import Ledger
from advjax.engine.schedule import next_boundary
from advjax.engine.stages import numerics
from advjax.engine.workers import compile_for

RULE = aj.QLearning(1.4)
OVER = {"dt": [0.1, 0.01, 0.3, 0.03, 1]}  # The last diverges.


@functools.cache
def plain_loop(learners, steps, seed):
    """Each learner's policy error before every step, with no help from the engine."""
    experiment, one = aj.Experiment(aj.LQR(), RULE), np.ones(1, np.uint64)

    def live(word):
        def step(state, count):
            key = streams.to_key(word ^ streams.step_mask(count))
            return experiment.step(state, key)[0], experiment.measure(state)["policy_error"]

        counts = np.arange(steps + 1, dtype=np.uint64)
        return jax.lax.scan(step, experiment.init(streams.to_key(word)), counts)[1]

    with jax.enable_x64():
        words = streams.learner_word(seed * one, 0 * one, np.arange(learners, dtype=np.uint64))
        return np.asarray(jax.jit(jax.vmap(live))(words))


def assert_same(one, other):
    for name, variable in one.data.items():
        if variable.dtype.kind == "f":
            np.testing.assert_allclose(variable, other.data[name], 1e-7, 1e-13, err_msg=name)
        else:
            np.testing.assert_array_equal(variable, other.data[name], name)


@pytest.mark.parametrize("learners", [1, 100, 131])
def test_the_engine_computes_what_a_plain_loop_does(learners):
    errors = plain_loop(131, 400, 5)[:learners]
    result = aj.run(aj.LQR(), RULE, learners=learners, steps=400, seed=5, until=LEARNED)
    data = result.data
    assert result.steps_to_learn == np.argmax(errors.mean(0) < 1e-3)
    assert data.steps_run == next_boundary(int(result.steps_to_learn))
    np.testing.assert_allclose(data.final_policy_error, errors[:, data.steps_run], 1e-6)
    np.testing.assert_allclose(data.policy_error, errors.mean(0)[data.step], 1e-6)
    if learners > 1:
        np.testing.assert_allclose(data.policy_error_std, errors.std(0, ddof=1)[data.step], 1e-6)


@pytest.mark.parametrize("crossing", [0, 1, 31, 32, 33, 999, 1000, 1001])
def test_a_crossing_is_found_at_any_step_of_the_budget(crossing):
    until = aj.above("count", crossing - 0.5)
    result = aj.run(aj.LQR(), Counter(), metrics=counted, until=until, steps=1000, learners=3)
    np.testing.assert_equal(result.steps_to_learn, crossing if crossing <= 1000 else np.nan)
    assert result.data.outcome == ("learned" if crossing <= 1000 else "unfinished")


@pytest.mark.parametrize("learners", [3, 100])
def test_a_cell_is_the_same_alone_and_in_a_sweep(learners):
    options = {"learners": learners, "until": LEARNED, "seed": 3}
    sweep = aj.run(aj.LQR(), RULE, over=OVER, repeats=30, **options)
    for dt in OVER["dt"]:
        alone, cell = aj.run(aj.LQR(dt), RULE, **options).data, sweep.data.sel(dt=dt, repeat=0)
        for name in ("steps_to_learn", "steps_run", "status", "outcome"):
            np.testing.assert_array_equal(cell[name], alone[name])
        np.testing.assert_allclose(cell.final_policy_error, alone.final_policy_error, 1e-7, 1e-13)


@pytest.mark.parametrize(
    "way", ["pieces", "short rounds", "always moving", "many workers", "as a GPU"]
)
def test_how_the_work_is_cut_up_changes_nothing(way, monkeypatch):
    run = functools.partial(aj.run, aj.LQR(), RULE, over=OVER, repeats=3, until=LEARNED, steps=1101)
    usual = run()
    if way == "pieces":
        monkeypatch.setattr(driver, "PIECE_BYTES", 30_000)
    elif way == "short rounds":
        monkeypatch.setattr(driver, "ROUND_SECONDS", 0)
    elif way == "always moving":
        monkeypatch.setattr(driver.Driver, "_seconds_to_move", lambda *_: 0)
    elif way == "many workers":
        monkeypatch.setattr(driver, "worker_devices", lambda: jax.devices()[:1] * 64)
    else:
        monkeypatch.setattr(
            driver, "choose_tiling", lambda _, *rest: tiles.choose_tiling("gpu", *rest)
        )
        monkeypatch.setattr(hints, "gpu_unroll", lambda _: 5)
        init = kernel.Kernel.__init__
        monkeypatch.setattr(kernel.Kernel, "__init__", lambda k, s, t, _: init(k, s, t, "gpu"))
        monkeypatch.setattr("advjax.engine.population.compile_for", compile_for.__wrapped__)
        monkeypatch.setattr(driver.Driver, "compile", lambda _: None)
    assert_same(run(), usual)


def test_finished_cells_stop_costing_steps(monkeypatch):
    stepped, advance = [], driver.Population.advance

    def counting(population, first_step, steps, *args, **kwargs):
        stepped.append(len(population.cells) * steps)
        return advance(population, first_step, steps, *args, **kwargs)

    monkeypatch.setattr(driver.Population, "advance", counting)
    result = aj.run(aj.LQR(), RULE, over={"dt": [1e-5] + [0.1] * 1000}, until=LEARNED, steps=1e8)
    assert sum(stepped) < 3 * result.data.steps_run.sum()


@pytest.mark.parametrize("edge", [2**31, 2**32])
def test_a_run_crosses_large_step_counts(edge):
    """It resumes just short of `edge`, to save simulating the billions of steps before."""
    task = jax.tree.map(np.asarray, aj.Experiment(aj.LQR(), Counter(), metrics=counted))
    job = Job(task, {}, np.zeros(1, int), 2, edge + 99, 0, aj.above("count", 109.5), np.array([0]))
    with numerics():
        engine = driver.Driver(job)
        ledger = Ledger.blank(job, engine.trace)
        ledger.steps[:], ledger.unfinished = edge - 100, [np.zeros((1, 2))] * 2
        list(engine.rounds(ledger, np.arange(1)))
        word = streams.learner_word(*np.zeros((3, 1), np.uint64))
        key = streams.to_key((word ^ streams.step_mask(np.full(1, edge + 98, np.uint64)))[0])
        last_draw = float(jax.random.uniform(jax.random.split(key)[1]))
    assert (ledger.crossing[0], ledger.steps[0]) == (edge + 10, edge + 99)
    assert [leaf[0, 0] for leaf in ledger.learned] == [199, last_draw]


def test_divergence_is_a_status_that_harms_no_other_cell():
    data = aj.run(aj.LQR(), RULE, over={"alpha": [1, 2.6]}, steps=400).data
    good, bad = data.isel(alpha=0), data.isel(alpha=1)
    assert (good.outcome, bad.outcome) == ("completed", "diverged")
    assert np.isfinite(good.policy_error).all()
    assert 0 < bad.diverged == (bad.status == "diverged").sum() < 100
    assert np.isnan(bad.policy_error[-1])
    np.testing.assert_array_equal(np.isnan(bad.final_policy_error), bad.status == "diverged")


class Spike(Counter):
    """Far out of bounds at step 32, and back inside afterwards."""

    def parameters(self, state):
        return 1e9 * (state["count"] == 32)


def test_divergence_is_sticky_and_never_counts_as_learned():
    assert aj.run(aj.LQR(), Spike(), steps=100, learners=2).data.diverged == 2
    result = aj.run(aj.LQR(), Spike(), metrics=counted, until=aj.above("count", 20), learners=2)
    assert np.isnan(result.steps_to_learn)
    assert result.data.outcome == "diverged"


def test_every_tiling_seats_every_learner():
    random = np.random.default_rng(0)
    for _ in range(2000):
        workers, cells, learners, size = (int(10 ** random.uniform(0, top)) for top in (2, 5, 7, 8))
        tiling = tiles.choose_tiling(random.choice(["cpu", "gpu"]), workers, cells, learners, size)
        assert (tiling.parts - 1) * tiling.lanes < learners <= tiling.parts * tiling.lanes
        assert min(tiling) >= 1


def test_a_large_table_is_checked_seldom_but_before_anything_is_reported(monkeypatch):
    checked, advance = [], driver.Population.advance

    def noting(population, first_step, steps, check, *rest):
        checked.extend([first_step + steps] * check)
        return advance(population, first_step, steps, check, *rest)

    monkeypatch.setattr(driver.Population, "advance", noting)
    rule = aj.QLearning(1e6, aj.CMAC(3000))
    data = aj.run(aj.LQR(), rule, learners=2, steps=20_000, record=[9999]).data
    assert {9999, 20_000} <= set(checked)
    assert len(checked) < 15
    assert data.diverged == 2
    assert np.isnan(data.policy_error.sel(step=9999))
