"""Every basis learns problems with known answers. To cover a new one, add it to `BASES`."""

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
QUIET = {"record": 1, "progress": False}

every_basis = pytest.mark.parametrize("basis", [basis for basis, _ in BASES], ids=repr)
every_bound = pytest.mark.parametrize(("basis", "bound"), BASES, ids=repr)


def errors(learner, dts, steps, **options):
    result = aj.run(aj.LQR(), learner, over={"dt": dts}, steps=steps, **QUIET, **options)
    return result.data.final_policy_error.values.mean(-1)


@every_bound
def test_advantage_updating_learns_the_lqr_and_the_result_is_stored(basis, bound, tmp_path):
    learner, dts = aj.AdvantageUpdating(function=basis), [0.1, 1e-8]
    result = aj.run(aj.LQR(), learner, over={"dt": dts}, learners=4, steps=40_000, **QUIET)
    assert (result.data.final_policy_error.values.mean(-1) < bound).all()
    result.save(tmp_path / "result.npz")
    actions = aj.load(tmp_path / "result.npz").policy([[0.6]])
    np.testing.assert_allclose(actions.mean(), -0.55, atol=bound + 0.02)


@every_bound
def test_q_learning_learns_the_lqr(basis, bound):
    """At a small dt, Q's jumps from cell to cell are a noise that no rate averages quickly."""
    steps = 1_000_000 if basis.is_piecewise_constant else 400_000
    long, short = errors(aj.QLearning(function=basis), [0.1, 0.02], steps, learners=2)
    assert long < bound
    assert short < 1.5 * bound


@every_bound
def test_least_squares_learns_the_lqr(basis, bound, x64):
    learner = aj.LeastSquaresAdvantage(function=basis)
    keys = jax.random.split(jax.random.key(0), 2000 if basis.is_piecewise_constant else 200)

    @jax.jit
    def error(dt):
        experiment = aj.Experiment(aj.LQR(dt), learner, aj.EpsilonGreedy(1.0))
        state, _ = jax.lax.scan(experiment.step, experiment.init(keys[0]), keys[1:])
        return experiment.measure(state)["policy_error"]

    assert error(0.1) < bound
    assert error(1e-8) < bound


class DoubleIntegrator(aj.Environment):
    """A clock that runs `speed` times faster leaves the best policy as it was."""

    speed: float = 1.0
    states, actions = aj.Box(-1, [1, 1]), aj.Box(-2, 2)

    @property
    def dt(self):
        return 1e-4 / self.speed

    @property
    def gamma(self):
        return 0.6**self.speed

    def step(self, x, u, key):
        velocity, reward_rate = self.speed * jnp.append(x[1], u), -(x @ x + u @ u)
        next_state = x + self.dt * velocity
        return aj.Transition(x, u, reward_rate, next_state, velocity, self.dt, self.gamma)


@pytest.mark.parametrize(
    ("basis", "bound"), [(aj.RadialBasis(), 0.1), (aj.CMAC(), 0.2), (aj.KDTree(), 0.25)], ids=repr
)
def test_the_double_integrator_is_learned_in_any_unit_of_time(basis, bound):
    learner, over = aj.AdvantageUpdating(function=basis), {"speed": [0.01, 100]}
    result = aj.run(DoubleIntegrator(), learner, over=over, learners=1, steps=150_000, **QUIET)
    gain = aj.solve(aj.LinearQuadratic([[0, 1], [0, 0]], [[0], [1]], 1, 1, dt=0, gamma=0.6)).gain
    xs = np.random.default_rng(0).uniform(-0.5, 0.5, (200, 2))
    misses = np.linalg.norm(result.policy(xs) + xs @ gain.T, axis=(2, 3))
    assert misses.max() < bound * np.linalg.norm(xs @ gain.T)


def test_an_angle_wraps_so_a_cmac_swings_up_the_pendulum():
    env = aj.Pendulum(actions=aj.Choices([-2, 0, 2]), dt=1e-6)
    learner = aj.AdvantageUpdating(function=aj.CMAC())
    result = aj.run(env, learner, learners=2, steps=200_000, **QUIET)
    # The best is about −141, and a rod that never swings up scores below −1,000.
    assert (200 * result.data.final_reward_per_second > -250).all()


@pytest.mark.parametrize("noise", [None, 0.3])
def test_a_short_step_gives_the_slope_to_the_next_cell_unless_it_is_random(noise, x64):
    env, x = aj.LinearQuadratic(0, 1, 1, 1, noise=noise, states=aj.Box(-1, 1)), np.array([0.3])
    V = jax.jit(lambda: aj.KDTree(2).adapt(env).prepare(env.states))()
    step = aj.Transition(x, x, 0.0, x - 2e-6, np.array([-2.0]), 1e-6, 0.9)
    quotient = jax.jit(V.difference_quotient)(np.array([0, 1, 4, 9.0]), step)
    assert quotient == pytest.approx(0 if noise else (1 - 4) / 0.25)


def test_a_filter_gives_a_stepped_value_its_slope():
    learner = aj.AdvantageUpdating(function=aj.KDTree())
    assert errors(learner, [1e-6], 20_000, learners=2, experience=aj.CausalFilter()) < 0.2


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
