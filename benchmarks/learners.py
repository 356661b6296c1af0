"""Every learner through `run` at three sizes, and through the pure layer in a user's own loop.

The pure layer runs the same rule with ordinary keys under `jit`, `vmap` and `scan`, as idiomatic
JAX would. The tests hold the two to the same results, so there is no answer to compare here.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import advjax as aj
from benchmarks.harness import Case
from benchmarks.lqr import Job


class OwnEnvironment(aj.Environment):
    dt: float = 1e-3
    gamma: float = 0.9
    states = aj.Box(-1, 1)
    actions = aj.Box(-1, 1)

    def step(self, x: jax.Array, u: jax.Array, key: jax.Array) -> aj.Transition:
        return aj.Transition(x, u, -(x @ x + u @ u), x + self.dt * u, u, self.dt, self.gamma)


class OwnLearner(aj.Learner):
    """Q-learning with a vector of weights, as a user would write it."""

    alpha: float = 1.0

    def init(self, key: jax.Array) -> jax.Array:
        return -1e-4 * jax.random.uniform(key, (3,))

    def act(self, w: jax.Array, x: jax.Array) -> jax.Array:
        return jnp.clip(-w[1] / (2 * w[2]) * x, -1, 1)

    def update(self, w: jax.Array, t: aj.Transition, key: jax.Array) -> jax.Array:
        def q(w: jax.Array, x: jax.Array, u: jax.Array) -> jax.Array:
            return w @ jnp.concatenate([x * x, x * u, u * u])

        target = t.reward + t.gamma**t.dt * q(w, t.next_state, self.act(w, t.next_state))
        value, gradient = jax.value_and_grad(q)(w, t.state, t.action)
        w = w + self.alpha * (target - value) * gradient
        return w.at[2].set(-jnp.abs(w[2]))


class OwnTable(aj.Learner):
    """Tabular Q-learning, with JAX's ordinary indexing."""

    alpha: float = 0.1

    def init(self, key: jax.Array) -> jax.Array:
        return jnp.zeros((16, 4))

    def act(self, q: jax.Array, x: jax.Array) -> jax.Array:
        return q[x].argmax()

    def update(self, q: jax.Array, t: aj.Transition, key: jax.Array) -> jax.Array:
        target = t.reward + jnp.where(t.terminated, 0, t.gamma * q[t.next_state].max())
        return q.at[t.state, t.action].add(self.alpha * (target - q[t.state, t.action]))


def _regulator(states: int, actions: int, dt: float) -> aj.LinearQuadratic:
    random = np.random.default_rng(states)
    A, B = random.normal(size=(states, states)) / states**0.5, random.normal(size=(states, actions))
    return aj.LinearQuadratic(A, B, 1, 1, dt=dt)


def _lake() -> aj.FiniteMDP:
    return aj.FiniteMDP.from_gymnasium("FrozenLake-v1", gamma=0.99)


def _tangle() -> aj.FiniteMDP:
    return aj.FiniteMDP.random(20_003, 4)


def _first_weight(env: Any, learner: Any, w: jax.Array) -> dict[str, jax.Array]:
    return {"weight": w[0]}


class Pair(NamedTuple):
    parts: Callable[[], dict[str, Any]]
    learners: int
    """The usual population. It is also run at about a tenth of that, and ten times that."""
    steps: int


def _pair(
    env: Callable[[], Any], learner: Callable[[], Any], learners: int, steps: int, **more: Any
) -> Pair:
    return Pair(lambda: {"env": env(), "learner": learner(), **more}, learners, steps)


PAIRS = {
    "LQR, Q": _pair(lambda: aj.LQR(1e-6), aj.QLearning, 1000, 100_000),
    "LQR, advantage": _pair(lambda: aj.LQR(noise=5), aj.AdvantageUpdating, 1000, 50_000),
    "LQR, advantage learning": _pair(aj.LQR, aj.AdvantageLearning, 1000, 50_000),
    "LQR, residual gradient": _pair(aj.LQR, aj.ResidualGradient, 1000, 50_000),
    "LQR, least squares": _pair(lambda: aj.LQR(noise=5), aj.LeastSquaresAdvantage, 1000, 2_000),
    "own parts": _pair(OwnEnvironment, OwnLearner, 1000, 100_000, metrics=_first_weight),
    "4×2, Q": _pair(lambda: _regulator(4, 2, 1e-2), aj.QLearning, 1000, 2_000),
    "4×2, advantage": _pair(lambda: _regulator(4, 2, 1e-8), aj.AdvantageUpdating, 1000, 2_000),
    "4×2, least squares": _pair(lambda: _regulator(4, 2, 1e-8), aj.LeastSquaresAdvantage, 100, 200),
    "10×3, advantage": _pair(lambda: _regulator(10, 3, 1e-8), aj.AdvantageUpdating, 100, 2_000),
    "table, Q": _pair(_lake, aj.QLearning, 1000, 20_000),
    "table, advantage": _pair(_lake, aj.AdvantageUpdating, 1000, 10_000),
    "table, R-learning": _pair(_lake, aj.RLearning, 1000, 20_000),
    "table, change in value": _pair(_lake, aj.ChangeInValue, 1000, 20_000),
    "table, actor-critic": _pair(_lake, aj.ActorCritic, 1000, 10_000),
    "table, Dyna": _pair(_lake, aj.Dyna, 1000, 4_000),
    "table, indirect": _pair(_lake, aj.CertaintyEquivalence, 100, 2_000),
    "table, own learner": _pair(_lake, OwnTable, 1000, 20_000),
    "table of 20,003 states, Q": _pair(_tangle, aj.QLearning, 30, 200_000),
    "pendulum, deep advantage": _pair(aj.Pendulum, aj.DeepAdvantageUpdating, 10, 600),
    "pendulum, deep Q": _pair(aj.Pendulum, aj.DeepQLearning, 10, 600),
}


def cases(quick: bool, on_gpu: bool) -> Iterator[Case]:
    for name, pair in PAIRS.items():
        if quick and name != "own parts":
            continue
        steps = pair.steps // 100 if quick else pair.steps
        sizes = {"": (pair.learners, steps), " ÷ 10": (pair.learners // 10 + 3, steps)}
        sizes[" × 10"] = (10 * pair.learners + 7, steps // 4)
        for label, (learners, length) in sizes.items():
            options = {"name": name, "learners": learners, "steps": length}
            yield Case(name, f"run{label}", "learners:with_run", options)
        length = min(steps, max(steps // 20, 600))  # The first steps may cost less than the rest.
        options = {"name": name, "learners": pair.learners, "steps": length}
        yield Case(name, "pure layer", "learners:with_pure_layer", options)


def with_run(name: str, learners: int, steps: int) -> Job:
    parts = PAIRS[name].parts()

    def job() -> tuple[float, float]:
        aj.run(**parts, learners=learners, steps=steps, record=1, progress=False)
        return learners * steps, math.nan

    return job


def with_pure_layer(name: str, learners: int, steps: int) -> Job:
    parts = PAIRS[name].parts()
    jax.config.update("jax_enable_x64", parts["learner"].default_dtype == "float64")

    def live(experiment: aj.Experiment, key: jax.Array) -> jax.Array:
        def step(carry: Any, _: None) -> Any:
            state, key = carry
            key, used = jax.random.split(key)
            return (experiment.step(state, used)[0], key), None

        first, key = jax.random.split(key)
        (state, _), _ = jax.lax.scan(step, (experiment.init(first), key), length=steps)
        return next(iter(experiment.measure(state).values()))

    experiment, learn = aj.Experiment(**parts).with_optimum(), jax.jit(jax.vmap(live, (None, 0)))
    keys = jax.random.split(jax.random.key(0), learners)

    def job() -> tuple[float, float]:
        learn(experiment, keys).block_until_ready()
        return learners * steps, math.nan

    return job
