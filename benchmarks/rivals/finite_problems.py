"""The finite problems that advjax and its rivals are timed on."""

import numpy as np

import advjax as aj

ALPHA, EPSILON, GAMMA = 0.1, 0.1, 0.99


def lake() -> aj.FiniteMDP:
    return aj.FiniteMDP.from_gymnasium("FrozenLake8x8-v1", gamma=GAMMA)


def tangle(states: int) -> aj.FiniteMDP:
    return aj.FiniteMDP.random(states, 4, 8, gamma=GAMMA)


def tables(mdp: aj.FiniteMDP) -> list[np.ndarray]:
    """Chances, successors, rewards and ends, as [state, action, outcome]."""
    model = mdp.model
    columns = model.outcomes.chances, model.successors, model.rewards, model.ends
    return [column.reshape(*model.available.shape, mdp.most_outcomes) for column in columns]
