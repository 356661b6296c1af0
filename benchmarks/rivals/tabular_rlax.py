"""Q-learning on FrozenLake as it is usually written: rlax's rules under `scan` and `vmap`."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import rlax

from benchmarks.rivals.finite_problems import ALPHA, EPSILON, GAMMA, lake, tables


def q_learning(learners: int, steps: int) -> Callable[[], Any]:
    """In JAX's default float32, where advjax uses float64."""
    chances, successors, rewards, ends = map(jnp.asarray, tables(lake()))

    def step(carry: Any, _: None) -> Any:
        q, x, episodes, key = carry
        key, action_key, step_key = jax.random.split(key, 3)
        u = rlax.epsilon_greedy(EPSILON).sample(action_key, q[x])
        outcome = x, u, jax.random.choice(step_key, 3, p=chances[x, u])
        y, ended = successors[outcome], ends[outcome]
        error = rlax.q_learning(q[x], u, rewards[outcome], GAMMA * (1 - ended), q[y])
        return (q.at[x, u].add(ALPHA * error), jnp.where(ended, 0, y), episodes + ended, key), None

    @jax.jit
    @jax.vmap
    def learn(key: jax.Array) -> jax.Array:
        return jax.lax.scan(step, (jnp.zeros((64, 4)), 0, 0, key), length=steps)[0][2]

    keys = jax.random.split(jax.random.key(0), learners)
    return lambda: (learners * steps, float(learn(keys).mean()))
