"""Options that no other test moves from its default. Each must have its stated effect."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from finite_support import transition
from own_parts import Cart, Counter
from plants import KEY, line

import advjax as aj
from advjax.core.scales import Scales
from advjax.functions.heads import QuadraticHead

F, LINE, ONE = aj.FiniteMDP, aj.Box(-1, 1), np.ones(1, "f4")


def shapes(experiment):
    """Those of the state, and of what a step gives the learner."""
    return jax.eval_shape(lambda: experiment.step(experiment.init(KEY), KEY))


def test_a_quadratics_initial_range_and_constant_term():
    def first_weights(**options):
        return aj.Quadratic(**options).prepare(LINE).init(KEY)

    np.testing.assert_allclose(first_weights(initial_range=3), 3e4 * first_weights(), 1e-5)
    assert aj.Quadratic(affine=True).features(2 * ONE, 3 * ONE).tolist() == [4, 2, 1, 6, 3, 9]
    with pytest.raises(TypeError, match="affine must be True or False"):
        aj.Quadratic(affine="no")


@pytest.mark.parametrize(
    ("exploration", "step", "share", "widest"),
    [
        (aj.NearGreedy(0.5, width=3), (), 0.5, 6),
        (aj.NearGreedy(optax.linear_schedule(1, 0, 10)), 9, 0.1, 2),
    ],
)
def test_departures_from_the_greedy_action(exploration, step, share, widest):
    class Scaled(Cart):
        def scales(self):
            return Scales(2 * ONE, 1, 1, 1)

    def choose(key):
        return exploration.choose(step, Scaled(), Counter(), {"count": 7}, ONE, key)[1] - 7

    departures = np.abs(jax.jit(jax.vmap(choose))(jax.random.split(KEY, 4000)))
    assert (np.mean(departures > 0), departures.max()) == pytest.approx((share, widest), rel=0.12)


def test_a_linear_problems_box_of_actions_and_the_dtype_of_its_solution():
    env = aj.LinearQuadratic(0, 1, 1, 1, dt=0, gamma=1, actions=aj.Box(4, 5))
    assert 4 <= env.actions.sample(KEY) <= 5
    gain = aj.solve(env, dtype="float32").gain
    assert (gain.dtype, gain.item()) == (np.float32, pytest.approx(1, 1e-5))


@pytest.mark.parametrize(
    ("options", "value"),
    [({}, 2), ({"sweeps": 2}, 1.5), ({"tol": 0.2}, 1.75), ({"function": aj.Table(8)}, 5)],
)
def test_when_the_indirect_controller_stops_and_what_it_hopes_for(options, value):
    """One action pays 1 and stays, so sweeps give 1, 1.5, 1.75... The other is never tried."""
    rule = aj.CertaintyEquivalence(**options).prepare(F.random(1, 2))
    state = jax.jit(lambda: rule.update(rule.init(KEY), transition(0, 0, 1, 0), KEY))()
    assert state.q[0, 0] == pytest.approx(value, abs=1e-3)


def test_the_sizes_of_models_and_bases():
    planning = jax.eval_shape(aj.Dyna(outcomes=2).prepare(F.random(5, 3, 4)).init, KEY)
    assert planning.recollection.model.counts.shape == (5, 3, 2)
    for basis in (aj.RadialBasis(size=5), aj.NearestNeighbours(size=5)):
        assert jax.eval_shape(lambda f=basis: f.prepare(LINE).features(ONE)).shape == (5,)
    assert aj.Features(np.eye(2), [3, 4]).prepare(aj.Discrete(2)).init(KEY).tolist() == [3, 4]


def test_the_sizes_of_batches_and_buffers():
    def gathered(experience):
        learner = aj.DeepQLearning(function=aj.MLP(2, 1))
        return shapes(aj.Experiment(aj.LQR(), learner, experience=experience))

    assert gathered(aj.Batches(aj.RandomStates(), 5))[1].is_real.shape == (5,)
    state, batch = gathered(aj.Replay(interval=0.1, capacity=40, batch_size=7))
    assert (len(state.memory.transitions.rows), batch.is_real.shape) == (40 + 1, (7,))


def test_where_and_in_what_form_least_squares_fits_v(x64):
    """V is too poor to fit Amax everywhere, so it depends on where it is fitted."""
    A, V = aj.Polynomial(1), aj.Features(lambda x: x**2)
    x, u = np.random.default_rng(0).uniform(-1, 1, (2, 20, 1))

    def value(probes):
        rule = aj.LeastSquaresAdvantage(A, V, probes).prepare(aj.LQR(0))

        def learn(state, given):
            return rule.update(state, aj.LQR(0).step(*given, KEY), KEY), ()

        return jax.jit(lambda: jax.lax.scan(learn, rule.init(KEY), (x, u)))()[0].value.item()

    assert abs(value(2) / value(16) - 1) > 0.01


def test_more_sweeps_bring_the_quadratic_head_closer_to_its_maximum():
    box, outputs = aj.Box(-9, [9, 9]), jnp.array([0, 1, 2, 1, 1, 2.0])
    found = jax.jit(
        lambda: [
            QuadraticHead().value(outputs, box, QuadraticHead(sweeps).greedy(outputs, box))
            for sweeps in (1, 16)
        ]
    )()
    assert found[0] < found[1] - 0.01


@pytest.mark.parametrize(
    ("plant", "x", "accelerations"),
    [
        (aj.Pendulum(gravity=4, mass=2, length=3), [np.pi / 2, 0], [1.5 * 4 / 3 + 3 / 18]),
        (aj.MountainCar(power=5, gravity=2), [0, 0], [5 - 2]),
        # Upright, the cart accelerates at F/(M + m/4), and the pole at −3/(4·l) times that.
        (aj.CartPole(cart_mass=3, pole_mass=4, half_length=2), [0] * 4, [1 / 4, -3 / 32]),
        # Level, the pole falls at 3g/(4·l), and the force moves both masses.
        (aj.CartPole(gravity=2), [0, 0, np.pi / 2, 0], [1 / 1.1, 3]),
    ],
)
def test_the_built_in_plants_constants(plant, x, accelerations):
    velocity, _ = jax.jit(plant.rates)(np.array(x, "f4"), ONE)
    np.testing.assert_allclose(velocity[1::2], accelerations, 1e-5)


def test_networks_see_what_a_plant_observes():
    learner = aj.DeepQLearning(function=aj.MLP(2, 1))

    @jax.jit
    def values(plant):
        rule = learner.prepare(plant)
        return jax.vmap(rule.state_value, (None, 0))(rule.init(KEY), np.array([[-0.5], [0.5]]))

    assert np.ptp(values(line(observe=jnp.abs))) == 0


def test_every_builder_of_an_mdp_takes_its_time_step_and_start():
    options = {"gamma": 0.25, "dt": 0.5}
    lake = F.from_gymnasium("FrozenLake-v1", is_slippery=False, **options)
    assert aj.solve(lake).values[0] == pytest.approx(0.5**5)
    assert aj.solve(F.from_grid("S.G", **options)).values[0] == pytest.approx(0.5)
    chain = F.from_rates([[[0, 1], [1, 0]]], [0, 1], dt=1, start=1)
    assert chain.start.tolist() == chain.replace(dt=2).start.tolist() == [0, 1]
