import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from plants import KEY, double_integrator, line

import advjax as aj
from advjax.core.arrays import cast_reals
from advjax.engine.stages import Stages, Trace, numerics
from advjax.engine.tiles import choose_tiling
from advjax.engine.workers import traced
from advjax.experience.ring import Ring
from advjax.experience.survey import time_scale

DEEP = aj.DeepAdvantageUpdating()


class Constant(aj.Learner):
    u: float = 1.0

    def act(self, state, x):
        return jnp.full(1, self.u)


def gather(experience, plant, count, learner=Constant(), sigma=0):  # noqa: B008
    noise = aj.OrnsteinUhlenbeck(sigma, correlation_seconds=0.5)

    def once(memory, key):
        return experience.collect(memory, plant, noise, learner, (), key)

    keys = jax.random.split(KEY, count)
    return jax.jit(lambda: jax.lax.scan(once, experience.init(plant, noise, KEY), keys))()


def test_a_ring_keeps_the_latest_wanted_records_and_draws_them_evenly():
    like = {"n": jnp.int32(0), "pair": jnp.zeros(2)}
    ring = Ring.empty(like, 4, np.dtype("f4"))
    for n, kept in ((1, {1}), (2, {1, 2}), (3, {1, 2}), (4, None), (5, None), (7, {2, 4, 5, 7})):
        ring = ring.add({"n": n, "pair": jnp.array([n, -n])}, jnp.array(n != 3))
        drawn = ring.sample(like, 2000, KEY)
        assert kept is None or set(drawn["n"].tolist()) == kept
        assert (drawn["pair"][:, 1] == -drawn["n"]).all()
    assert np.unique(drawn["n"], return_counts=True)[1] == pytest.approx(500, abs=70)


@pytest.mark.parametrize("dt", [1e-2, 1e-4])
def test_one_transition_is_stored_an_interval_and_a_time_limit_is_no_ending(dt):
    replay = aj.Replay(aj.Trajectories(episode_seconds=0.4), interval=0.1, batch_size=64)
    memory, batches = gather(replay, line(dt=dt, start=[0]), 10)
    last = jax.tree.map(lambda leaf: leaf[-1], batches.transitions)
    assert memory.transitions.added == 10
    assert np.unique(np.round(last.next_state, 3)) == pytest.approx([0.1, 0.2, 0.3, 0.4])
    assert not last.terminated.any()
    assert replay.seconds_per_step(line(dt=dt)) == pytest.approx(0.1)


@pytest.mark.parametrize("interval", [0.03, 0.05, 0.07])
def test_the_seconds_counted_are_the_seconds_simulated(interval):
    plant, replay = line(dt=0.02, start=[0]), aj.Replay(interval=interval)
    memory, _ = gather(replay, plant, 1)
    assert memory.source.x[0] == pytest.approx(replay.seconds_per_step(plant))


def test_endings_between_stored_transitions_are_kept():
    plant = line(dt=1e-3, start=[0], terminated=lambda x: x > 0.2505, terminal_reward=7)
    memory, batches = gather(aj.Replay(interval=0.1), plant, 10)
    assert memory.endings.added == 3
    assert batches.endings.is_real.all(1).tolist() == [False] * 2 + [True] * 8
    assert batches.endings.state[-1] == pytest.approx(0.25, abs=1e-4)
    assert batches.endings.reward[-1] == pytest.approx(7, abs=1e-2)


def test_a_trajectory_that_runs_away_starts_again():
    plant = line(dynamics=lambda x, u: 20 * x, start=[0.01])
    memory, batches = gather(aj.Replay(interval=0.1), plant, 100)
    assert memory.transitions.added > 50
    assert np.abs(batches.transitions.state).max() <= 1.5


def test_the_loop_never_copies_or_scans_the_buffer():
    experiment = aj.Experiment(aj.CartPole(), DEEP, experience=aj.Replay(capacity=77_776))
    with numerics():
        stages = Stages(Trace(jax.tree.map(np.asarray, cast_reals(experiment, "f4"))), None)
        tiling = choose_tiling("cpu", 1, 1, 4, stages.state_bytes, stages.goes_alone)
        *_, advance = traced(stages, tiling, jax.devices("cpu")[0])
        text = advance.lower().compile().as_text()
    step = max(text.split("\n}\n"), key=lambda computation: computation.count(" fusion("))
    makers = re.findall(r"%(\S+) = f32\[[\d,]*77777\S* (?!get-tuple|bitcast|param)", step)
    assert len(makers) == 1, makers
    assert re.search("update.slice|scatter", makers[0])


def test_the_pace_comes_from_the_plant_and_not_from_dt():
    def interval(speed, dt):
        plant = double_integrator(dynamics=lambda x, u: [speed * x[1], speed * u[0] / 2], dt=dt)
        return aj.Experiment(plant, DEEP, experience=aj.Trajectories()).experience.interval

    # The paces are 1 and 2, so the time scale is 1/√2.5, and a fifth of that is 0.13.
    assert (interval(1, 1e-2), interval(1, 1e-5), interval(100, 1e-5)) == (0.1, 0.1, 1e-3)


def test_a_fast_lag_does_not_set_the_time_scale():
    def lagged(rate):
        plant = double_integrator(dynamics=lambda x, u: [x[1], rate * (u[0] - x[1])])
        return float(jax.jit(time_scale)(plant))

    assert lagged(1e4) == pytest.approx(lagged(100), rel=0.05)
    assert lagged(1e4) > 0.1


@pytest.mark.parametrize("dt", [0.05, 2e-3])
def test_the_noise_has_the_same_size_and_memory_at_any_dt(dt):
    plant, lag = line(dynamics=lambda x, u: 0 * u, dt=dt, actions=aj.Box(-5, 5)), round(0.5 / dt)
    _, steps = gather(aj.Trajectories(), plant, 1000 * lag, Constant(0.5), sigma=0.05)
    u = np.ravel(steps.action)
    assert (u.mean(), u.std()) == pytest.approx((0.5, 0.5), abs=0.06)
    assert np.corrcoef(u[lag:], u[:-lag])[0, 1] == pytest.approx(np.exp(-1), abs=0.08)


def test_discrete_noise_tries_every_action_and_favours_the_greedy_one():
    plant = line(actions=aj.Choices([-1, 0, 1]), dt=0.5)
    _, steps = gather(aj.Trajectories(), plant, 2000, sigma=0.5)
    shares = np.unique(steps.action, return_counts=True)[1] / 2000
    assert shares == pytest.approx([0.155, 0.155, 0.69], abs=0.05)


def test_noise_on_a_learners_standings_tries_close_calls_and_spares_disasters():
    class Graded(Constant):
        def standings(self, state, x):
            return jnp.array([-9, -0.35, 0])

    plant = line(actions=aj.Choices([-1, 0, 1]), dt=0.5)
    _, steps = gather(aj.Trajectories(), plant, 2000, Graded(), sigma=0.5)
    shares = [np.mean(steps.action == u) for u in (-1, 0)]
    assert shares == [0, pytest.approx(scipy.stats.norm.cdf(-0.35 / 0.5**0.5), abs=0.05)]


# A walk from x survives until 0.1 with chance (0.1/x)^(1/4). The mean of that over x is 0.72.
@pytest.mark.parametrize(("share", "near"), [(0, 0.1), (1, 0.72)])
def test_likely_states_gather_where_the_flow_leads_even_at_dt_0(share, near):
    plant = line(dynamics=lambda x, u: -2 * x, dt=0, gamma=np.exp(-0.5))
    _, batches = gather(aj.Batches(aj.LikelyStates(share)), plant, 600)
    steps = batches.transitions
    assert np.mean(np.abs(steps.state[200:]) < 0.1) == pytest.approx(near, abs=0.03)
    assert steps.velocity == pytest.approx(-2 * steps.state)


def test_sources_refuse_what_they_cannot_do():
    with pytest.raises(ValueError, match="Trajectories need dt > 0"):
        aj.run(line(dt=0), DEEP, experience=aj.Trajectories())
    with pytest.raises(ValueError, match="cannot simulate"):
        aj.run(line(dt=0), DEEP, experience=aj.Replay(aj.RandomStates(), 0.1))
    with pytest.raises(ValueError, match="no clock"):
        aj.run(line(), DEEP, seconds=10)
    with pytest.raises(ValueError, match="batch_size"):
        aj.Replay(batch_size=0)
