"""One contract for every basis. To cover a new one, add it to `BASES`."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import advjax as aj

# Each basis, and the policy error that it must reach on the LQR, where doing nothing scores 0.95.
# A policy that is constant over cells of width 1/8 cannot score below 0.11 at the metric's probes.
BASES = [
    (aj.Polynomial(), 0.01),
    (aj.RadialBasis(), 0.02),
    (aj.CMAC(), 0.2),
    (aj.NearestNeighbours(), 0.2),
    (aj.KDTree(), 0.2),
]
STATES, ACTIONS = aj.Box([0, -2], [1, 5]), aj.Box([-1, 0], [3, 1])
KEY = jax.random.key(0)

every_basis = pytest.mark.parametrize("basis", [basis for basis, _ in BASES], ids=repr)
every_bound = pytest.mark.parametrize(("basis", "bound"), BASES, ids=repr)


@every_basis
def test_the_contract(basis, x64):
    x, velocity, u = np.array([0.3, 1.1]), np.array([1.0, -4.0]), np.array([0.5, 0.9])
    others = np.array([*itertools.product(np.linspace(-1, 3, 21), np.linspace(0, 1, 21))])
    step = aj.Transition(x, u, 0.0, x + 0.3 * velocity, velocity, 0.3, 0.9)
    A, V = basis.prepare(STATES, ACTIONS), basis.prepare(STATES)
    a, v = (np.random.default_rng(0).normal(size=f.init(KEY).shape) for f in (A, V))

    @jax.jit
    def pairs(a, v, x, u):
        features, over_actions = A.features(x, u), jax.vmap(A, (None, None, 0))
        rise = over_actions(A.shift(a, x, u, by=2.0), x, others) - over_actions(a, x, others)
        change = V(v, step.next_state) - V(v, x)
        return {
            "linear": (A(a, x, u), a @ features),
            "nudge": (A.nudge(a, x, u, by=0.5), a + 0.5 * features),
            "shift": (rise, 2 * jnp.sum(V.features(x) ** 2) * jnp.ones(len(others))),
            "quotient": (V.difference_quotient(v, step), change / 0.3),
            "length": (jnp.maximum(features @ features, 1), 1),
        }

    for name, (got, expected) in pairs(a, v, x, u).items():
        np.testing.assert_allclose(got, expected, atol=1e-10, err_msg=name)


@every_bound
def test_advantage_updating_learns_the_lqr_and_the_result_is_stored(basis, bound, tmp_path):
    small, steps = (0.01, 200_000) if basis.is_piecewise_constant else (0, 40_000)
    for dt in (0.1, small):
        result = aj.run(aj.LQR(dt), aj.AdvantageUpdating(function=basis), learners=4, steps=steps)
        assert result.data.final_policy_error.mean() < bound
    result.save(tmp_path / "result.npz")
    actions = aj.load(tmp_path / "result.npz").policy([[0.6]])
    np.testing.assert_allclose(actions.mean(), -0.55, atol=bound + 0.02)


@every_bound
def test_q_learning_learns_the_lqr(basis, bound):
    result = aj.run(aj.LQR(dt=0.1), aj.QLearning(function=basis), learners=2, steps=150_000)
    assert result.data.final_policy_error.mean() < bound


@every_bound
def test_least_squares_learns_the_lqr(basis, bound, x64):
    learner = aj.LeastSquaresAdvantage(function=basis)
    experiment = aj.Experiment(aj.LQR(dt=0.1), learner, aj.EpsilonGreedy(1.0))

    @jax.jit
    def error(keys):
        state, _ = jax.lax.scan(experiment.step, experiment.init(keys[0]), keys[1:])
        return experiment.measure(state)["policy_error"]

    assert error(jax.random.split(KEY, 2500 if basis.is_piecewise_constant else 200)) < bound


@every_basis
def test_a_value_at_dt_0_has_its_slope_or_is_refused(basis, x64):
    x, velocity = np.array([0.3]), np.array([2.0])
    V, step = basis.prepare(aj.Box(-1, 1)), aj.Transition(x, x, 0.0, x, velocity, 0.0, 0.9)
    v = np.random.default_rng(0).normal(size=V.count)
    if not basis.is_piecewise_constant:
        value = jax.jit(V)
        expected = (value(v, x + 1e-5 * velocity) - value(v, x - 1e-5 * velocity)) / 2e-5
        assert jax.jit(V.difference_quotient)(v, step) == pytest.approx(float(expected), rel=1e-6)
        return
    with pytest.raises(ValueError, match="piecewise constant, so it has no slope"):
        V.difference_quotient(v, step)
    for rule in (aj.AdvantageUpdating, aj.LeastSquaresAdvantage, aj.AdvantageLearning):
        with pytest.raises(ValueError, match="piecewise constant, so it has no slope"):
            aj.run(aj.LQR(), rule(function=basis), over={"dt": [0.1, 0]})


def test_steps_in_a_alone_are_no_bar_to_dt_0():
    learner = aj.AdvantageUpdating(function=aj.KDTree(), value_function=aj.Quadratic())
    assert aj.run(aj.LQR(dt=0), learner, learners=4).data.final_policy_error.mean() < 0.2


@every_basis
def test_discrete_states_are_refused(basis):
    with pytest.raises(TypeError, match="needs states in a Box"):
        basis.prepare(aj.Discrete(3), aj.Discrete(2))


def test_a_slope_keeps_its_digits_in_float32():
    V, x = aj.Features(lambda x: x**3).prepare(aj.Box(-1, 1)), jnp.array([0.5])
    step = aj.Transition(x, x, 0.0, x + 1e-8, jnp.ones(1), 1e-8, 0.9)
    assert jax.jit(V.difference_quotient)(jnp.ones(1), step) == pytest.approx(0.75, rel=1e-5)


def test_listed_actions_are_learned():
    """The best that can be done is to head for 0 at full speed."""
    box, actions = aj.Box(-1, 1), aj.Choices([-1, 1])
    plant = aj.Plant(lambda x, u: u, lambda x, u: -(x**2), box, actions, dt=0.05, trial_seconds=1)
    learner = aj.AdvantageUpdating(function=aj.CMAC())
    result = aj.run(plant, learner, exploration=aj.EpsilonGreedy(), learners=2, steps=50_000)
    assert (result.policy([-0.8, -0.3, 0.3, 0.8])[..., 0] == [1, 1, -1, -1]).all()
