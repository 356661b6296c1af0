import jax
import numpy as np
import optax
import pytest
from finite_support import MAZE, dense, random_arrays, run, transition

import advjax as aj

F = aj.FiniteMDP
KEY = jax.random.key(0)
TWO = F.random(2, 2, gamma=0.5)


def updated(learner, *transitions, env=TWO):
    rule = learner.prepare(env)
    state = rule.init(KEY)
    for each in transitions:
        state = jax.jit(type(rule).update)(rule, state, each, KEY)
    return state


def patchy(seed, **options):
    P, R, available, ends = random_arrays(seed, 8, 3, ending=0.1)
    return F.from_arrays(P, R, available=available, terminal=ends, **options)


@jax.jit
def q_and_what_v_and_a_imply(mdp, alpha):
    experiment, dt = aj.Experiment(mdp, aj.QLearning(alpha)), mdp.dt
    rule = aj.AdvantageUpdating(alpha, normalisations=0).prepare(mdp)

    def step(states, key):
        (q, a), x = states, np.arange(8)
        q, seen = experiment.step(q, key)
        a = rule.update(a, seen, key)
        Q = jax.vmap(experiment.prepared_learner.preferences, (None, 0))(q.learner, x)
        A, V = (jax.vmap(f, (None, 0))(a, x) for f in (rule.preferences, rule.state_value))
        return (q, a), (Q, V[:, None] + (A - A.max(1, keepdims=True)) * dt)

    first = experiment.init(KEY), rule.init(KEY)
    return jax.lax.scan(step, first, jax.random.split(KEY, 5000))[1]


@pytest.mark.parametrize("dt", [1, 0.01])
@pytest.mark.parametrize("alpha", [0.3, aj.RobbinsMonro(1, 5, 0.7)], ids=["constant", "gain"])
def test_theorem_1_step_for_step(x64, dt, alpha):
    Q, implied = map(np.asarray, q_and_what_v_and_a_imply(mdp := patchy(0, dt=dt), alpha))
    assert np.ptp(Q[-1][mdp.model.available]) > 1
    np.testing.assert_allclose(implied, Q, atol=1e-12, rtol=0)


@pytest.mark.parametrize("reference", [None, 1])
def test_theorem_2(x64, reference):
    start = np.random.default_rng(0).normal(size=(6, 3)) + np.linspace(-4, 4, 6)[:, None]

    def normalised(omega):
        rule = aj.AdvantageUpdating(0.1, 0.1, omega, reference=reference).prepare(F.random(6, 3))
        keys = jax.random.split(KEY, 8000)
        return jax.lax.scan(lambda a, key: (rule.normalise(a, key), None), start, keys)[0]

    a = np.asarray(jax.jit(jax.vmap(normalised))(np.array([0.1, 1, 1.9])))
    np.testing.assert_allclose(a.max(2) if reference is None else a[..., 1], 0, atol=1e-12)


@pytest.mark.parametrize("learner", [aj.QLearning(), aj.AdvantageUpdating()], ids=repr)
@pytest.mark.parametrize(("dt", "steps"), [(1, 3e5), (0.01, 3e6)])
@pytest.mark.parametrize("successors", [1, 3])
def test_defaults_reach_the_optimal_policy(learner, dt, steps, successors):
    """A tie closer than the noise may fall either way, so a stochastic problem allows 0.1%."""
    for seed in range(3 if dt == 1 else 1):
        mdp = F.random(6, 3, successors, dt=dt, seed=seed)
        policies, best = run(mdp, learner, steps=steps).policy(range(6)), aj.solve(mdp).values
        shortfall = 1 - aj.evaluate_policy(mdp, policies) / best
        assert shortfall.max() < (1e-9 if successors == 1 else 1e-3)


def test_advantage_updating_learns_a_chain_at_small_dt_sooner():
    mdp = F.random(6, 3, dt=0.01, jump_rate=1)
    over = {"learner": [aj.QLearning(), aj.AdvantageUpdating()]}
    q, advantage = run(mdp, aj.QLearning(), over=over, steps=5e5, learners=16).data.regret[:, -1]
    assert advantage < q / 3


def test_the_reference_form_solves_the_ring_that_defeats_the_papers_wording():
    x = np.arange(12)
    P, R = np.eye(12)[[(x - 1) % 12, (x + 1) % 12]], np.column_stack([0 * x, 1 + x / 12])
    mdp = F.from_arrays(P, R, gamma=0.99)
    a, v = run(mdp, aj.AdvantageUpdating(0.2, reference=0), steps=4e5).parameters
    exact = aj.solve(mdp)
    assert np.abs(a[..., 0]).max() < 1e-6
    assert np.abs(a - a.max(2, keepdims=True) - exact.advantages).max() < 1e-6
    assert np.abs(v - exact.values).max() < 1e-6


@pytest.mark.parametrize(
    "learner",
    [
        aj.ChangeInValue(),
        aj.ActorCritic(),
        aj.Dyna(),
        aj.Dyna(aj.AdvantageUpdating(), 2, "given"),
        aj.CertaintyEquivalence(),
    ],
    ids=repr,
)
def test_each_learner_learns_and_keeps_to_the_offered_actions(learner):
    mdp = patchy(1)
    result = run(mdp, learner, steps=40_000)
    assert result.data.outcome == "completed"
    assert mdp.model.available[range(8), result.policy(range(8))].all()
    assert result.data.regret[-1] < result.data.regret[0] / 50


def test_r_learning_finds_the_best_average_reward():
    mdp = F.random(8, 3)
    result, best = run(mdp, aj.RLearning(), steps=2e5), aj.average_reward(mdp).rho[0]
    assert aj.average_reward(mdp, result.policy(range(8))).rho.min() > 0.995 * best
    np.testing.assert_allclose(result.parameters.weights.rho, best, rtol=0.01)


def test_r_learning_averages_across_episodes():
    rho = run(F.from_grid("S...G"), aj.RLearning(0.01, 0.2), steps=1e5).parameters.rho
    np.testing.assert_allclose(rho, 1 / 4, atol=1e-6)


def test_single_updates(x64):
    table, values = aj.Table([[1, 2], [4, 3]]), aj.Table([2, 6])
    greedy, other = transition(0, 1, 3, 1), transition(0, 0, -3, 1)
    r = aj.RLearning(0.1, 0.5, table)
    assert (updated(r, greedy).values[0, 1], updated(r, greedy).rho) == (4.5, 0.5)
    assert (updated(r, transition(0, 0, 3, 1)).values[0, 0], updated(r, other).rho) == (4, 0)

    change = aj.ChangeInValue(0.5, 0.25, table, values)
    assert (updated(change, greedy).change[0, 1], updated(change, greedy).value[0]) == (3, 3)
    assert (updated(change, other).change[0, 0], updated(change, other).value[0]) == (-0.5, 2)
    short = updated(change, transition(0, 1, 3, 1, dt=0.5, gamma=0.25))
    assert (short.change[0, 1], short.value[0]) == pytest.approx((5, 3))

    critic = aj.ActorCritic(0.5, 0.25, 9, table, values)
    assert (updated(critic, greedy).preference[0, 1], updated(critic, greedy).value[0]) == (4, 3)
    assert updated(critic.replace(limit=2.5), greedy).preference[0, 1] == 2.5
    assert updated(aj.QLearning(1, table), transition(0, 0, 3, 1, ended=True))[0, 0] == 3


def test_gains_count_visits_and_schedules_count_steps(x64):
    steps = [transition(x, 0, r, 0, ended=True) for x, r in [(0, 2), (1, 50), (0, 4), (0, 9)]]
    means = updated(aj.QLearning(aj.RobbinsMonro(delay=1)), *steps).weights
    np.testing.assert_allclose(means[:, 0], [5, 50])
    rooted = updated(aj.QLearning(aj.RobbinsMonro(0.5, 2, 0.75)), *steps[:3]).weights
    assert rooted[0, 0] == pytest.approx(1 + 3 * 0.5 / 1.5**0.75)
    falling = optax.linear_schedule(1, 0, 2)
    np.testing.assert_allclose(updated(aj.QLearning(falling), *steps).weights[:, 0], [2, 25])
    np.testing.assert_allclose(
        updated(aj.AdvantageUpdating(falling), *steps).weights.value, [2, 25]
    )


def test_a_schedule_works_on_the_lqr():
    constant, scheduled = (
        run(aj.LQR(), aj.QLearning(alpha), steps=200, learners=100).data.final_policy_error
        for alpha in (0.5, optax.constant_schedule(0.5))
    )
    np.testing.assert_allclose(constant, scheduled, rtol=1e-9)


def test_the_indirect_controller_is_optimal_for_its_estimate():
    mdp = F.random(5, 2, 3)
    q, model = run(mdp, aj.CertaintyEquivalence(200, 1e-13), steps=3000, learners=1).parameters
    P, (x, u, _) = np.zeros((2, 5, 5)), np.indices((5, 2, 3))
    np.add.at(P, (u, x, model.destinations[0] // 2), model.counts[0])
    assert P.sum() == 3000
    estimate = F.from_arrays(P / P.sum(2, keepdims=True), dense(mdp)[1])
    np.testing.assert_allclose(q[0], aj.solve(estimate).q, atol=1e-8)


def test_a_full_model_forgets_its_rarest_outcome(x64):
    steps = [transition(0, 0, r, y) for r, y in [(1, 1), (3, 1), (7, 2), (9, 0)]]
    q, model = updated(aj.CertaintyEquivalence(1, outcomes=2), *steps, env=F.random(3, 1))
    np.testing.assert_allclose([part[0, 0] for part in model], [[2, 0], [2, 1], [2, 9]])
    assert q[1, 0] == 0


def test_dyna_plans_with_the_model_that_it_is_given():
    real, believed = F.from_grid("G.S.H"), F.from_grid("H.S.G")
    assert (run(real, aj.Dyna(aj.QLearning(0.1), 50, believed), steps=300).policy(2) == 2).all()


@pytest.mark.parametrize(("planning", "episodes"), [(0, (20, 32)), (5, (4, 7)), (50, (2, 4))])
def test_dyna_on_sutton_and_bartos_maze(x64, planning, episodes):
    maze, learner = F.from_grid(MAZE, gamma=0.95), aj.Dyna(aj.QLearning(0.1), planning)
    experiment = aj.Experiment(maze, learner, aj.EpsilonGreedy(0.1))
    steps = {0: 12000, 5: 5000, 50: 4000}[planning]

    def endings(key):
        keys = jax.random.split(key, steps)
        return jax.lax.scan(experiment.step, experiment.init(key), keys)[1].terminated

    ended = jax.jit(jax.vmap(endings))(jax.random.split(KEY, 30))
    lengths = [np.diff(np.flatnonzero(row), prepend=-1)[:35] for row in np.asarray(ended)]
    means = np.mean(lengths, axis=0)
    assert episodes[0] <= np.argmax(means < 25) + 1 <= episodes[1]
    assert 14 <= means[-1] < 20


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: aj.Experiment(aj.LQR(), aj.RLearning()), "RLearning needs Discrete"),
        (lambda: aj.Experiment(aj.LQR(), aj.Dyna()), "Dyna needs Discrete"),
        (lambda: aj.QLearning(aj.RobbinsMonro()).prepare(aj.LQR()), "counts visits"),
        (lambda: aj.QLearning(aj.RobbinsMonro), r"write RobbinsMonro\(\)"),
        (lambda: aj.QLearning(optax.constant_schedule(-1)), "alpha at step 0"),
        (lambda: aj.QLearning(1, aj.Table([1, 2])).prepare(TWO), "table's shape"),
        (lambda: aj.RobbinsMonro(power=0.5), "power must be above 0.5"),
        (lambda: aj.Dyna(model="true"), "model must be"),
        (lambda: aj.Experiment(TWO, aj.Dyna(aj.ResidualGradient())), "one next state"),
        (lambda: aj.CertaintyEquivalence(function=aj.CMAC()), "must be an advjax.Table"),
        (lambda: aj.Dyna(5), "rule must be a learner"),
        (lambda: aj.Experiment(TWO, aj.Dyna(model=F.random(3, 2))), "states and actions"),
        (lambda: aj.Experiment(TWO, aj.AdvantageUpdating(reference=2)), "every state offers"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()
