"""Plants whose optimal policy and value are known, and the errors of a learner against them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg

import advjax as aj

GAMMA = 0.6
DECAY = -np.log(GAMMA)


class Known(NamedTuple):
    plant: aj.Plant
    policy: Callable[..., Any]
    value: Callable[..., Any]

    def errors(self, env: Any, learner: Any, state: Any) -> dict[str, Any]:
        """RMS errors over the whole box of states, relative to the RMS of the true answer."""
        box = self.plant.states
        xs = np.random.default_rng(0).uniform(box.low, box.high, (512, *box.shape)).astype("f4")

        def relative(found: Callable[..., Any], true: Callable[..., Any]) -> Any:
            exact = jax.vmap(true)(xs).reshape(len(xs), -1)
            learned = jax.vmap(found, (None, 0))(state, xs).reshape(exact.shape)
            return jnp.linalg.norm(learned - exact) / jnp.linalg.norm(exact)

        return {
            "policy_error": relative(learner.act, self.policy),
            "true_value_error": relative(learner.state_value, self.value),
        }


def linear(
    A: Any, B: Any, Q: Any, R: Any, reach: float, sigma: float | None = None, gamma: float = GAMMA
) -> Known:
    """Discounting shifts A by λ/2 in the Riccati equation. Noise lowers V and leaves the gain."""
    A, B, Q, R = (np.array(matrix, float) for matrix in (A, B, Q, R))
    decay = -np.log(gamma)
    P = scipy.linalg.solve_continuous_are(A - decay / 2 * np.eye(len(A)), B, Q, R)
    gain, lost = np.linalg.solve(R, B.T @ P), (sigma or 0) ** 2 * np.trace(P) / decay
    assert np.abs(gain).sum(1).max() < reach, "the optimum must not meet the actions' bounds"
    A, B, Q, R = (matrix.astype("f4") for matrix in (A, B, Q, R))
    plant = aj.Plant(
        dynamics=lambda x, u: A @ x + B @ u,
        reward=lambda x, u: -x @ Q @ x - u @ R @ u,
        states=aj.Box(-1, [1] * len(A)),
        actions=aj.Box(-reach, [reach] * len(R)),
        diffusion=sigma,
        dt=1e-4,
        gamma=gamma,
    )
    return Known(plant, lambda x: -gain @ x, lambda x: -x @ P @ x - lost)


def converse(drift: Any, push: Any, value: Any, size: int, reach: float) -> Known:
    """dx/dt = drift(x) + push(x)·u, with the reward that makes `value` solve Bellman's equation."""

    def policy(x: Any) -> Any:
        return push(x) @ jax.grad(value)(x) / 2

    def reward(x: Any, u: Any) -> Any:
        return DECAY * value(x) - jax.grad(value)(x) @ drift(x) - policy(x) ** 2 - u**2

    plant = aj.Plant(
        dynamics=lambda x, u: drift(x) + push(x) * u[0],
        reward=reward,
        states=aj.Box(-1, [1] * size),
        actions=aj.Box(-reach, reach),
        dt=1e-4,
        gamma=GAMMA,
    )
    return Known(plant, policy, value)


def restated(
    known: Known, times: float = 1, plus: float = 0, speed: float = 1, units: Any = 1
) -> Known:
    """The same problem with its reward scaled or offset, time sped up, or states in other units."""
    old, units = known.plant, np.asarray(units, "f4")
    plant = old.replace(
        dynamics=lambda x, u: speed * units * old.dynamics(x / units, u),
        reward=lambda x, u: times * old.reward(x / units, u) + plus,
        states=aj.Box(units * old.states.low, units * old.states.high),
        dt=old.dt / speed,
        gamma=old.gamma**speed,
    )
    return Known(
        plant,
        lambda x: known.policy(x / units),
        lambda x: (times * known.value(x / units) + plus / DECAY) / speed,
    )


def double_integrator(**options: Any) -> Known:
    return linear([[0, 1], [0, 0]], [[0], [1]], np.eye(2), [[1]], 4, **options)


def lagged(rate: float) -> Known:
    """A double integrator behind an actuator that follows its command at `rate` a second."""
    A = [[0, 1, 0], [0, 0, 1], [0, 0, -rate]]
    return linear(A, [[0], [0], [rate]], np.diag([1, 1, 0]), [[1]], 4)


PLANTS: dict[str, Callable[[], Known]] = {
    "double integrator": double_integrator,
    "unstable cubic": lambda: converse(
        lambda x: x**3, lambda x: jnp.ones_like(x), lambda x: -jnp.sum(x**2 + x**4), 1, 4
    ),
    "varying gain": lambda: converse(
        lambda x: jnp.array(
            [x[1] - x[0], -x[0] / 2 - x[1] / 2 * (1 - (jnp.cos(2 * x[0]) + 2) ** 2)]
        ),
        lambda x: jnp.array([0, jnp.cos(2 * x[0]) + 2]),
        lambda x: -(x[0] ** 2) / 2 - x[1] ** 2,
        2,
        4,
    ),
    "two actions": lambda: linear(
        [[0, 1, 0], [0.5, 0, 1], [0, -1, -0.5]],
        [[0, 0], [1, 0.5], [0, 1]],
        np.eye(3),
        [[1, 0.4], [0.4, 1]],
        5,
    ),
    "reward × 1,000": lambda: restated(double_integrator(), times=1000),
    "reward + 100": lambda: restated(double_integrator(), plus=100),
    "time × 100": lambda: restated(double_integrator(), speed=100),
    "other units": lambda: restated(double_integrator(), units=[1000, 0.01]),
    "diffusion": lambda: double_integrator(sigma=0.3),
    "lag of 1/30 s": lambda: lagged(30),
    "lag of 1/1000 s": lambda: lagged(1000),
    "slow discounting": lambda: double_integrator(gamma=0.999),
    "paths leave the box": lambda: linear([[0, 1], [-9, -0.2]], [[0], [1]], np.eye(2), [[1]], 4),
}
