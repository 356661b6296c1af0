"""What each way of maximising costs and reaches, and models from other libraries beside `MLP`.

A learning case's answer is the mean over learners of its final score.
"""

import importlib.util
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import advjax as aj
from benchmarks.harness import Case
from benchmarks.lqr import Job

_PROBES = np.linspace(-1, 1, 41)[:, None]
_SWEEP_SECONDS = 0.5


class FoldedPendulum(aj.Pendulum):
    """The torque is 2·sin(0.75πu): strongest at u = ±2/3, and weaker beyond."""

    actions: Any = aj.Box(-1, 1)

    def dynamics(self, x: jax.Array, u: jax.Array) -> Any:  # type: ignore[misc]
        return super().dynamics(x, 2 * jnp.sin(0.75 * np.pi * u))

    def reward(self, x: jax.Array, u: jax.Array) -> jax.Array:  # type: ignore[misc]
        return super().reward(x, 2 * jnp.sin(0.75 * np.pi * u))


def flax_model() -> aj.ExternalModel:
    from flax import linen as nn

    return aj.ExternalModel.from_linen(
        lambda outputs: nn.Sequential(
            [nn.Dense(32), nn.silu, nn.Dense(32), nn.silu, nn.Dense(outputs)]
        )
    )


def equinox_model() -> aj.ExternalModel:
    import equinox as eqx

    return aj.ExternalModel.from_equinox(
        lambda inputs, outputs, key: eqx.nn.MLP(inputs, outputs, 32, 2, jax.nn.silu, key=key)
    )


FUNCTIONS: dict[str, Callable[[], aj.Function]] = {
    "quadratic head": aj.MLP,
    "wire fitting": lambda: aj.MLP(head=aj.WireFitting()),
    "search": aj.Search,
    "increments": aj.MLP,
    "MLP": aj.MLP,
    "flax": flax_model,
    "equinox": equinox_model,
}
PROBLEMS: dict[str, Callable[[], aj.Environment]] = {
    "LQR, dt 0.1": lambda: aj.LQR(dt=0.1),
    "LQR, dt 1e-6": lambda: aj.LQR(dt=1e-6),
    "folded pendulum": lambda: FoldedPendulum(dt=1e-3),
    "cart-pole": lambda: aj.CartPole(actions=aj.Box(-10, 10), dt=1e-3),
    "pendulum": lambda: aj.Pendulum(dt=1e-3),
    "gymnax CartPole": lambda: aj.Gymnax("CartPole-v1"),
}
_HEADS = ("quadratic head", "wire fitting", "search")
CONTENDERS = {
    "LQR, dt 0.1": (*_HEADS, "increments"),
    "LQR, dt 1e-6": (*_HEADS, "increments"),
    "folded pendulum": _HEADS,
    "cart-pole": _HEADS[:2],
    "pendulum": ("MLP", "flax", "equinox"),
    "gymnax CartPole": ("MLP",),
}


def cases(quick: bool, on_gpu: bool) -> Iterator[Case]:
    for name in _HEADS:
        options = {"name": name, "states": 256 if quick else 2**16}
        yield Case("greedy action", name, "maximisers:greedy", options, "state")
    size = {"learners": 1, "steps": 20} if quick else {"learners": 8, "steps": 5000}
    for problem, names in CONTENDERS.items():
        for name in names:
            needs = {"flax", "equinox", "gymnax"} & {name, problem.split()[0]}
            if all(map(importlib.util.find_spec, needs)):
                options = {"problem": problem, "name": name, **size}
                # The contenders are meant to differ, so no two answers need agree.
                yield Case(problem, name, "maximisers:learning", options, "update", math.inf)


def greedy(name: str, states: int) -> Job:
    function = FUNCTIONS[name]().prepare(aj.Box(-1, [1] * 3), aj.Box(-1, 1))
    weights, xs = (
        function.init(jax.random.key(0)),
        jax.random.uniform(jax.random.key(1), (states, 3)),
    )
    # In batches of the size that the learners use.
    act = jax.jit(lambda w, xs: jax.lax.map(lambda x: function.greedy(w, x), xs, batch_size=128))
    return lambda: (len(act(weights, xs).block_until_ready()), math.nan)


class _MeanScore(NamedTuple):
    """It is worked out when the harness reads it, after the clock has stopped."""

    result: aj.Result

    def __float__(self) -> float:
        return float(scores(self.result).mean())


def learning(problem: str, name: str, learners: int, steps: int) -> Callable[[], Any]:
    return lambda: (learners * steps, _MeanScore(train(problem, name, learners, steps)))


def train(problem: str, name: str, learners: int, steps: int) -> aj.Result:
    env = PROBLEMS[problem]()
    env = aj.ActionIncrements(env, _SWEEP_SECONDS) if name == "increments" else env
    learner = aj.DeepAdvantageUpdating(function=FUNCTIONS[name]())
    return aj.run(env, learner, learners=learners, steps=steps, record=[steps], progress=False)


def scores(result: aj.Result) -> np.ndarray:
    """For each learner: the policy's relative RMS error, the seconds lasted, or the return."""
    env = result.controller().env
    if isinstance(env, aj.ActionIncrements):
        learners = map(result.controller, range(result.settings["learners"]))
        return _errors(env.problem, np.array([env.settle(each, _PROBES) for each in learners]))
    if isinstance(env, aj.LQR):
        return _errors(env, result.policy(_PROBES))
    if isinstance(env, aj.Pendulum):  # on Gymnasium's scale
        return 200 * result.data["final_reward_per_second"].values
    metric = "episode_return" if isinstance(env, aj.Gymnax) else "seconds_lasted"
    return result.data[f"final_{metric}"].values


def _errors(env: aj.LQR, actions: np.ndarray) -> np.ndarray:
    best = -aj.solve(env).k1 * _PROBES
    return np.linalg.norm(actions - best, axis=(1, 2)) / np.linalg.norm(best)
