"""The problems of Figures 1 and 2, with the learners started where the captions start them.

The paper's drawings are lost. These are reconstructions that fit their captions.
"""

from typing import Any, NamedTuple

import jax
import numpy as np

from advjax.core.arrays import Tree, cast_reals
from advjax.core.protocols import Learner
from advjax.envs.finite import FiniteMDP
from advjax.functions.table import Table
from advjax.learners.advantage_updating import AdvantageUpdating
from advjax.learners.change_in_value import ChangeInValue
from advjax.learners.q_learning import QLearning
from advjax.paper.published import GAMMA

Moves = dict[str, tuple[int, float]]
"""By the paper's name for a state and action, such as "2B": the next state and the reward."""

TWO_STATES: Moves = {"1A": (2, 10), "1B": (1, 0), "2A": (2, 0), "2B": (1, -10)}
STILL_R_VALUES = [[10, 10], [0, 0]]

RING: Moves = {f"{x}A": (x % 8 + 1, 2) for x in range(1, 9)}
RING |= {f"{x}B": (x % 8 + 2, 1) for x in (2, 4, 6, 8)}


class Cycle(NamedTuple):
    """Updates on the ring, and the tables that they bring back."""

    updates: str
    values: list[float]
    changes_of_a: list[float]
    changes_of_b: list[float]

    def tables(self) -> np.ndarray:
        """For each state: V, and ΔV of A and of B."""
        changes_of_b = np.ravel([(0, change) for change in self.changes_of_b])
        return np.column_stack([self.values, self.changes_of_a, changes_of_b])

    def learners(self, offset: Any = 0) -> dict[str, Learner]:
        """Rules that update instantaneously, from these tables plus `offset`."""
        tables = self.tables() + offset
        values, changes = Table(tables[:, 0]), Table(tables[:, 1:])
        return {
            "change in value": ChangeInValue(1, 1, changes, values),
            "Q-learning": QLearning(1, Table(tables[:, :1] + tables[:, 1:])),
            "advantage updating": AdvantageUpdating(1, 1, function=changes, value_function=values),
        }


# The caption's order of updates. B is then greedy in only three of the four states that offer it.
PRINTED = Cycle(
    "2B 1A 2A 8A 8B 1A 6B  4B 3A 4A 2A 2B 3A 8B  6B 5A 6A 4A 4B 5A 2B  8B 7A 8A 6A 6B 7A 4B",
    [20, 18.1, 20, 18.1, 20, 19, 20, 20],
    [2.439, -2.1951, 2.439, -2.1951, 2.439, -2.1951, 2.439, 2.71],
    [-0.9, -0.9, -1, -0.81],
)
# Updates that commute are swapped, and the cycle starts later. It meets the rest of the caption.
AMENDED = Cycle(
    "2A 8B 1A 6B 4B 3A 2A  4A 2B 3A 8B 6B 5A 4A  6A 4B 5A 2B 8B 7A 6A  8A 6B 7A 4B 2B 1A 8A",
    [17.561, 17.29, 20, 18.1, 20, 19, 20, 20],
    [-2.439, -2.1951, 2.439, -2.1951, 2.439, -2.1951, 2.439, -2.1951],
    [-0.81, -0.9, -1, -0.81],
)


def pair(name: str) -> tuple[int, int]:
    return int(name[:-1]) - 1, "AB".index(name[-1])


def problem(moves: Moves) -> FiniteMDP:
    states = max(pair(name)[0] for name in moves) + 1
    P, R = np.zeros((2, states, states)), np.zeros((states, 2))
    for name, (successor, reward) in moves.items():
        x, u = pair(name)
        P[u, x, successor - 1], R[x, u] = 1, reward
    return FiniteMDP.from_arrays(P, R, gamma=GAMMA, available=P.any(2).T)


def replay(mdp: FiniteMDP, learner: Learner, updates: str, rounds: int) -> tuple[Tree, np.ndarray]:
    """The learner's state and greedy policy before each named update, and after the last."""
    pairs = np.array([pair(name) for name in updates.split()] * rounds, np.int32)
    pairs = np.concatenate([pairs, pairs[:1]])
    with jax.enable_x64():
        rule, key = learner.prepare(mdp), jax.random.key(0)

        def update(state: Tree, given: Any) -> tuple[Tree, Any]:
            (x, u), key = given
            policy = jax.vmap(rule.act, (None, 0))(state, jax.numpy.arange(mdp.states.size))
            transition = cast_reals(mdp.step(x, u, key), float)
            return rule.update(state, transition, key), (state, policy)

        inputs = pairs, jax.random.split(key, len(pairs))
        return jax.tree.map(np.asarray, jax.lax.scan(update, rule.init(key), inputs)[1])
