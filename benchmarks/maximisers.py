"""What each way of maximising costs and reaches, and models from other libraries beside `MLP`."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any

import jax
import jax.numpy as jnp

import advjax as aj
from benchmarks.harness import Case
from benchmarks.parts import PROBLEMS, Job, case, scored

_SWEEP_SECONDS = 1.0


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
_HEADS = ("quadratic head", "wire fitting", "search")
CONTENDERS = {
    "LQR": ((*_HEADS, "increments"), [0.1, 1e-6]),
    "folded pendulum": (_HEADS, [1e-3]),
    "cart-pole": (_HEADS[1:2], [1e-3]),
    "pendulum": (("MLP", "flax", "equinox"), [1e-3]),
    "gymnax CartPole": (("MLP",), [0.02]),
}


def cases(quick: bool, on_gpu: bool) -> Iterator[Case]:
    for name in _HEADS[1:2] if quick else _HEADS:
        states = 256 if quick else 2**16
        yield case("greedy action", name, "maximisers:greedy", "state", head=name, states=states)
    size: Any = {"learners": 1, "steps": 10} if quick else {"learners": 4, "steps": 4000}
    for problem, (names, dts) in CONTENDERS.items():
        for name in names:
            options = {"problem": problem, "kind": name, "dts": dts, **size}
            learn = case(problem, name, "maximisers:learning", "update", **options)
            if quick and (problem, name) != ("LQR", "wire fitting"):
                continue
            if name in ("flax", "equinox") and not find_spec(name):
                print(f"{problem}: {name} skipped; run pip install {name}")
            elif "gymnax" in problem and not find_spec("gymnax"):
                yield learn._replace(environment="gymnax")
            else:
                yield learn


def greedy(head: str, states: int) -> Job:
    """The answer is the most that any of 2,001 actions beats the greedy one by, over f's range."""
    f = FUNCTIONS[head]().prepare(aj.Box(-1, [1] * 3), aj.Box(-1, 1))
    weights, xs = f.init(jax.random.key(0)), jax.random.uniform(jax.random.key(1), (states, 3))

    def shortfall(x: jax.Array) -> jax.Array:
        scores = jax.vmap(f, (None, None, 0))(weights, x, jnp.linspace(-1, 1, 2001)[:, None])
        return jnp.maximum(scores.max() - f.maximum(weights, x), 0) / jnp.ptp(scores)

    worst = float(jax.jit(jax.vmap(shortfall))(xs[:256]).max())
    # In batches of the size that the learners use.
    act = jax.jit(lambda w, xs: jax.lax.map(lambda x: f.greedy(w, x), xs, batch_size=128))
    return lambda: (len(act(weights, xs).block_until_ready()), worst, {})


def learning(problem: str, kind: str, dts: list[float], learners: int, steps: int) -> Job:
    env = PROBLEMS[problem]()
    env = aj.ActionIncrements(env, _SWEEP_SECONDS) if kind == "increments" else env
    return scored(env, aj.DeepAdvantageUpdating(function=FUNCTIONS[kind]()), dts, learners, steps)
