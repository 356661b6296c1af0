"""Small MDPs as dense arrays, and answers for them that share no code with advjax."""

import jax
import numpy as np
from scipy.optimize import linprog

import advjax as aj

MAZE = [".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", "........."]


def random_arrays(seed, states=None, actions=None, ending=0.0):
    """P, R, available and ends. Rows are sparse, and some actions are missing."""
    random = np.random.default_rng(seed)
    states, actions = states or random.integers(1, 20), actions or random.integers(1, 5)
    P = random.random((actions, states, states)) ** 3
    P *= (random.random(P.shape) < random.random()) | (P.max(2, keepdims=True) == P)
    available = random.random((states, actions)) < 0.8
    available[np.arange(states), random.integers(actions, size=states)] = True
    R, ends = random.normal(size=(states, actions)), random.random(P.shape) < ending
    return P / P.sum(2, keepdims=True), R, available, ends


def dense(mdp):
    """P [action, state, next state] without the endings, and the expected R [state, action]."""
    model, (states, actions) = mdp.model, mdp.model.available.shape
    x, u = np.divmod(np.repeat(range(states * actions), np.diff(model.outcomes.offsets)), actions)
    P, R = np.zeros((actions, states, states)), np.zeros((states, actions))
    np.add.at(P, (u, x, model.successors), model.outcomes.chances * ~model.ends)
    np.add.at(R, (x, u), model.outcomes.chances * model.rewards)
    return P, R


def policy_values(P, R, g, policy):
    states = np.arange(len(R))
    return np.linalg.solve(np.eye(len(R)) - g * P[policy, states], R[states, policy])


def by_linear_programming(P, R, g, available):
    """V*, from the vertex that the least V with V ≥ R + gPV picks out."""
    x, u = np.nonzero(available)
    rows = g * P[u, x] - np.eye(len(R))[x]
    values = linprog(np.ones(len(R)), rows, -R[x, u], bounds=(None, None)).x
    policy = np.where(available, R + g * (P @ values).T, -np.inf).argmax(1)
    return policy_values(P, R, g, policy)


def transition(x, u, reward, y, ended=False, dt=1.0, gamma=0.5):
    x, u, y = map(np.int32, (x, u, y))
    return aj.Transition(x, u, jax.numpy.asarray(reward / dt), y, None, dt, gamma, ended)


def run(env, learner, **options):
    return aj.run(env, learner, **{"learners": 8, "record": 1, "progress": False} | options)
