"""Q-learning as a JAX user would write it: a loop over a vmap, with ordinary keys."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from benchmarks.rivals.problem import THRESHOLD, constants


def q_learning(
    dt: float,
    alpha: float,
    learners: int,
    steps: int,
    dtype: str = "float64",
    threshold: float = THRESHOLD,
) -> Callable[[], Any]:
    jax.config.update("jax_enable_x64", dtype == "float64")
    *reward, g, k1 = constants(dt)

    def features(x: jax.Array, u: jax.Array) -> jax.Array:
        return jnp.array([x * x, x * u, u * u])

    def greedy(w: jax.Array, x: jax.Array) -> jax.Array:
        return jnp.clip(-w[1] / (2 * w[2]) * x, -1, 1)

    def concave(w: jax.Array) -> jax.Array:
        return w.at[2].set(-jnp.abs(w[2]))

    def update(w: jax.Array, key: jax.Array) -> jax.Array:
        x, random, coin = jax.random.uniform(key, (3,), minval=-1)
        u = jnp.where(coin < 0, random, greedy(w, x))
        phi, y = features(x, u), x + dt * u
        target = jnp.array(reward) @ phi + g * w @ features(y, greedy(w, y))
        return concave(w + alpha * (target - w @ phi) * phi)

    def step(state: Any) -> Any:
        count, w, key = state
        key, subkey = jax.random.split(key)
        return count + 1, jax.vmap(update)(w, jax.random.split(subkey, learners)), key

    def goes_on(state: Any) -> jax.Array:
        count, w, _ = state
        return (count < steps) & (jnp.abs(w[:, 1] / (2 * w[:, 2]) - k1).mean() >= threshold)

    @jax.jit
    def learn(key: jax.Array) -> jax.Array:
        key, subkey = jax.random.split(key)
        w = jax.vmap(concave)(1e-4 * jax.random.uniform(subkey, (learners, 3), minval=-1))
        return jax.lax.while_loop(goes_on, step, (0, w, key))[0]

    def job() -> tuple[float, float]:
        count = int(learn(jax.random.key(0)))
        return count * learners, count if count < steps else math.nan

    return job
