import numpy as np
import pytest
from support import LEARNED, read_table

import advjax as aj

LEARNER = aj.LeastSquaresAdvantage()


def steps_on_the_lqr(name, rows):
    over = {name: [row[name] for row in rows]}
    result = aj.run(aj.LQR(), LEARNER, over=over, repeats=5, until=LEARNED, progress=False)
    return result.steps_to_learn.values


def test_at_most_40_steps_at_every_dt_of_table_3():
    assert steps_on_the_lqr("dt", read_table("table3.csv")).max() <= 40


def test_at_most_half_the_papers_steps_in_every_row_of_table_2():
    rows = read_table("table2.csv")
    paper = np.array([row["paper_advantage"] for row in rows])
    assert (steps_on_the_lqr("noise", rows).max(axis=1) <= paper / 2).all()


def test_finds_the_stabilising_gain_of_random_systems_and_saves_it(tmp_path):
    for seed, R in enumerate([1, 1, 1, 0.1, 3]):
        draw = np.random.default_rng(seed).normal
        A, B = draw(size=(4, 4)) + np.eye(4), draw(size=(4, 2))
        env = aj.LinearQuadratic(A, B, 1, R, states=aj.Box([-1] * 4, 1))
        over = {"dt": [1e-2, 1e-8]}
        result = aj.run(env, LEARNER, learners=8, steps=60, over=over, progress=False)
        best = aj.solve(env.replace(dt=1e-8))
        np.testing.assert_allclose(result.policy(A)[1], [best.policy(A)] * 8, rtol=1e-6)
    result.save(tmp_path / "run")
    np.testing.assert_array_equal(aj.load(tmp_path / "run").policy(A), result.policy(A))


def test_process_noise_averages_out():
    env = aj.LinearQuadratic(1, 1, 1, 1, noise=0.2)
    options = {"learners": 32, "steps": 2000, "progress": False}
    gains = -aj.run(env, LEARNER, **options).policy([1.0]).ravel()
    assert gains.mean() == pytest.approx(aj.solve(env).gain[0, 0], rel=0.02)


def test_a_finite_problem_gets_a_weight_for_each_state_and_action():
    mdp = aj.FiniteMDP.from_grid("S..\n..G", gamma=0.9)
    result = aj.run(mdp, LEARNER, exploration=aj.Boltzmann(), learners=2, steps=1000)
    assert result.data.final_value_error.max() < 1e-6


def test_what_cannot_work_is_refused():
    with pytest.raises(TypeError, match="linear in its weights"):
        aj.LeastSquaresAdvantage(function=aj.MLP())
    with pytest.raises(ValueError, match="6,012 weights here"):
        aj.run(aj.LQR(), aj.LeastSquaresAdvantage(function=aj.CMAC(500)))
