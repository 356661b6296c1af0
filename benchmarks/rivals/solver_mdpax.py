"""mdpax's value iteration, to values that are within 1e-8.

Its span test stops much sooner than its max-norm test, with values that are off by a constant.
Adding MacQueen's shift, which mdpax does not do, mends that.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from mdpax.core.problem import Problem
from mdpax.solvers.value_iteration import ValueIteration

from benchmarks.rivals.finite_problems import GAMMA, tables, tangle


class Tangle(Problem):
    name = "tangle"

    def __init__(self, states: int) -> None:
        self.chances, self.successors, self.rewards, _ = map(jnp.asarray, tables(tangle(states)))
        super().__init__()

    def _construct_state_space(self) -> jax.Array:
        return jnp.arange(self.chances.shape[0], dtype=jnp.int32)

    def _construct_action_space(self) -> jax.Array:
        return jnp.arange(self.chances.shape[1], dtype=jnp.int32)

    def _construct_random_event_space(self) -> jax.Array:
        return jnp.arange(self.chances.shape[2], dtype=jnp.int32)

    def state_to_index(self, state: jax.Array) -> jax.Array:
        return state[0]

    def random_event_probability(self, state: Any, action: Any, event: Any) -> jax.Array:
        return self.chances[state[0], action[0], event[0]]

    def transition(self, state: Any, action: Any, event: Any) -> Any:
        outcome = state[0], action[0], event[0]
        return self.successors[outcome][None], self.rewards[outcome]


def solve(states: int, test: str) -> Callable[[], Any]:
    jax.config.update("jax_enable_x64", True)
    epsilon = 2e-8 if test == "span" else 1e-8  # The shifted values are within half of the span.
    solver = ValueIteration(
        Tangle(states), gamma=GAMMA, epsilon=epsilon, convergence_test=test, verbose=0
    )
    zeros = solver.values

    def job() -> tuple[float, float]:
        solver.values, solver.iteration = zeros, 0
        values = solver.solve(max_iterations=10_000).values
        if test == "span":
            change = solver._iteration_step()[0] - values
            values = values + (change.min() + change.max()) / 2 / (1 - GAMMA)
        return states, float(values.mean())

    return job
