import signal

import jax
import matplotlib.pyplot as plt
import numpy as np
import pytest
from finite_support import MAZE, random_arrays, run
from support import compilations

import advjax as aj
from advjax.exact.finite import regret
from advjax.exact.finite.bellman import Bellman
from advjax.exact.finite.optimum import optimum_of

F = aj.FiniteMDP
LAKE = F.from_gymnasium("FrozenLake-v1", gamma=0.99)


@pytest.mark.parametrize("seed", range(4))
def test_both_ways_to_compute_regret(x64, seed):
    P, R, available, ends = random_arrays(seed, 12, 3, ending=0.1 * (seed % 2))
    mdp = F.from_arrays(P, R, dt=[1, 0.01][seed // 2], available=available, terminal=ends)
    exact, bellman = aj.solve(mdp), Bellman.of(mdp)
    policies = (np.random.default_rng(seed).random((20, 12, 3)) * available).argmax(2)
    policies[0] = exact.policy
    expected = (exact.values - aj.evaluate_policy(mdp, policies)) @ mdp.start
    gaps = np.where(available, -mdp.dt * exact.advantages, 0)
    for scorer in (optimum_of(mdp).scorer, regret.Sweeps.of(bellman, gaps, mdp.start, 12)):
        found = jax.jit(jax.vmap(scorer.regret))(policies)
        np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-8)
        assert found[0] == 0


def test_regret_of_policies_that_never_end(x64):
    free, costly = (F.from_grid("S.G", gamma=1, step_reward=cost) for cost in (0, -1))
    policies = np.array([[2, 2, 0], [2, 0, 0], [0, 2, 0]])
    np.testing.assert_allclose(jax.vmap(optimum_of(free).scorer.regret)(policies), [0, 1, 1])
    assert jax.vmap(optimum_of(costly).scorer.regret)(policies).tolist() == [0, np.inf, np.inf]


@pytest.mark.parametrize(
    ("mdp", "dtype", "tolerance"),
    [(LAKE, "float64", 1e-9), (LAKE, "float32", 1e-5), (F.random(500, 2, 4), "float64", 1e-6)],
)
def test_metrics_match_the_learned_tables(mdp, dtype, tolerance):
    result, exact = run(mdp, aj.QLearning(0.2), steps=5000, dtype=dtype), aj.solve(mdp)
    q, live = result.parameters, optimum_of(mdp).weights > 0
    assert q.dtype == dtype
    assert live.sum() == (11 if mdp is LAKE else 500)
    gaps = exact.advantages[np.arange(len(live)), q.argmax(2)]
    for name, expected in {
        "regret": (exact.values - aj.evaluate_policy(mdp, q.argmax(2))) @ mdp.start,
        "value_error": np.sqrt(((q.max(2) - exact.values)[:, live] ** 2).mean(1)),
        "policy_error": (gaps[:, live] < -1e-9).mean(1),
    }.items():
        np.testing.assert_allclose(result.data[f"final_{name}"], expected, atol=tolerance)


def test_each_swept_time_step_has_its_own_problem_and_optimum():
    def chain(dt, gamma):
        return F.random(4, 2, 4, dt=dt, gamma=gamma, jump_rate=1)

    settings = {"learner": aj.AdvantageUpdating(), "steps": 2000}
    alone = run(chain(0.1, 0.5), **settings)
    with compilations() as seen:
        swept = run(chain(1, 0.9), over={"dt": [1, 0.1], "gamma": [0.9, 0.5]}, **settings)
    assert not seen
    for name in ("final_regret", "final_value_error"):
        np.testing.assert_array_equal(swept.data[name].sel(dt=0.1, gamma=0.5), alone.data[name])


def test_sweeping_a_gain_with_a_criterion():
    learner, until = aj.QLearning(aj.RobbinsMonro(delay=10)), aj.below("value_error", 0.2)
    over = {"alpha.initial": [1, 0.5, 1e-3]}
    steps = run(
        F.random(4, 2), learner, over=over, until=until, record=None, steps=1e5
    ).steps_to_learn
    assert steps[0] < steps[1]
    assert np.isnan(steps[2])


def test_saving_and_resuming(tmp_path):
    P, R, available, _ = random_arrays(0, 6, 3)
    mdp, learner = F.from_arrays(P, R, available=available), aj.Dyna(planning_steps=1)
    whole = run(mdp, learner, steps=500)

    def interrupt(done):
        if 0.2 < done < 0.6:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(aj.Interrupted):
        run(mdp, learner, steps=500, checkpoint=tmp_path, progress=interrupt)
    run(mdp, learner, steps=500, checkpoint=tmp_path).save(tmp_path / "result")
    loaded = aj.load(tmp_path / "result")
    jax.tree.map(np.testing.assert_array_equal, loaded.parameters, whole.parameters)
    np.testing.assert_array_equal(loaded.policy(range(6)), whole.policy(range(6)))
    with pytest.raises(ValueError, match="rewards"):
        run(F.from_arrays(P, -R, available=available), learner, steps=500, checkpoint=tmp_path)


def test_an_unstable_rate_is_reported():
    result = run(F.random(4, 2, dt=0.01), aj.AdvantageUpdating(0.1), over={"beta": [1e-3, 0.3]})
    assert result.data.outcome.values.tolist() == ["completed", "diverged"]


def test_the_pure_layer_measures_with_or_without_a_traced_problem():
    experiment = aj.Experiment(LAKE, aj.QLearning(0.5, aj.Table(np.eye(16, 4))))
    state = experiment.init(jax.random.key(0))
    closed, traced = (
        jax.jit(experiment.measure)(state),
        jax.jit(aj.Experiment.measure)(experiment, state),
    )
    expected = 0.542025932 - aj.evaluate_policy(LAKE, np.eye(16, 4).argmax(1))[0]
    assert closed["regret"] == pytest.approx(expected, rel=1e-5)
    assert traced["regret"] == pytest.approx(expected, rel=1e-3)


def test_a_grid_plot_shows_the_values_and_the_policy():
    maze = F.from_grid(MAZE, gamma=0.95)
    ax = aj.plot_grid(maze).axes[0]
    values = ax.images[1].get_array()
    assert values[2, 0] == pytest.approx(0.95**13)
    assert values.mask.sum() == 8
    ax = aj.plot_grid(maze, np.arange(54), [[2] * 54, [2] * 54, [2] * 54, [3] * 54]).axes[0]
    right, up = ax.collections
    assert (len(right.U), right.V[0], up.U[0]) == (46, 0, 0)
    assert right.U[0] == pytest.approx(-3 * up.V[0])
    plt.close("all")
    with pytest.raises(ValueError, match="from a grid"):
        aj.plot_grid(F.random(4, 2))


def test_a_grid_plot_takes_what_solve_and_run_return():
    line = F.from_grid("S.G")
    result = aj.run(line, aj.QLearning(), over={"alpha": [0.5, 1]}, learners=2, steps=200, record=1)
    for found in (aj.solve(line), result.sel(alpha=1)):
        ax = aj.plot_grid(line, found).axes[0]
        np.testing.assert_allclose(ax.images[1].get_array()[0, :2], [0.9, 1])
        assert (ax.collections[0].U > 0).all()
    plt.close("all")
    with pytest.raises(ValueError, match=r"result.sel\({'alpha': 0.5}\)"):
        aj.plot_grid(line, result)
