"""Small plants with known answers."""

import jax
import numpy as np
import scipy.linalg

import advjax as aj

KEY = jax.random.key(0)
DECAY = -np.log(0.6)
A, B = np.array([[0.0, 1], [0, 0]]), np.array([[0.0], [1]])
P = scipy.linalg.solve_continuous_are(A - DECAY / 2 * np.eye(2), B, np.eye(2), np.eye(1))
STATES = np.random.default_rng(0).uniform(-1, 1, (200, 2))
BEST_ACTIONS, BEST_VALUES = -STATES @ P @ B, -np.sum(STATES @ P * STATES, 1)


def double_integrator(**changes):
    return aj.Plant(
        dynamics=lambda x, u: [x[1], u[0]],
        reward=lambda x, u: -x @ x - u @ u,
        states=aj.Box([-1, -1], [1, 1]),
        actions=aj.Box([-4], [4]),
        dt=1e-4,
        gamma=0.6,
    ).replace(**changes)


def line(**changes):
    """dx/dt = u, at a cost of x² a second."""
    plant = aj.Plant(lambda x, u: u, lambda x, u: -(x**2), aj.Box(-1, 1), aj.Box(-1, 1))
    return plant.replace(**changes)


def error(found, exact):
    """The relative RMS error, along the axes that `exact` has."""
    axes = tuple(range(-exact.ndim, 0))
    return np.sqrt(np.mean((found - exact) ** 2, axes) / np.mean(exact**2))
