"""A linear system with quadratic costs, of any size."""

from typing import Any

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real, cast_reals, is_traced
from advjax.core.checks import refuse_where, require_non_negative
from advjax.core.matrices import magnitude, product, symmetric
from advjax.core.protocols import Environment
from advjax.core.riccati import Regulator, regulator
from advjax.core.scales import Scales
from advjax.core.spaces import Box
from advjax.core.time import discount, discount_slope
from advjax.core.transition import Transition
from advjax.envs.held_input import HeldInput, hold
from advjax.envs.linear_checks import read_matrix, require_definite, require_optimum
from advjax.envs.linear_scales import BalancedBox, balanced_states, scatter


class LinearQuadratic(Environment):
    """dx = (A·x + B·u)·dt + noise·G·dW, with reward −xᵀQx − uᵀRu a second.

    Steps are exact for an action held for dt. With noise, a step's reward is its expected value.

    Args:
        A, B: the dynamics. A flat B is one column.
        Q, R: the costs. A flat list is the diagonal, and a number multiplies the identity.
        dt: seconds for which an action is held; 0 is continuous time.
        gamma: the discount over one second.
        noise: the strength of the process noise, if there is any.
        G: how independent Wiener processes W enter the state; by default, one to each.
        states, actions: where random ones are drawn from; they are not limits. The default is ±1,
            but narrower for some states if the system is badly scaled.

    >>> env = LinearQuadratic([[0, 1], [0, 0]], [0, 1], Q=1, R=1, dt=0.5)
    >>> env.step(jnp.zeros(2), jnp.ones(1), jax.random.key(0)).next_state.tolist()
    [0.125, 0.5]
    """

    A: Any
    B: Any
    Q: Any
    R: Any
    dt: Real = 0.1
    gamma: Real = 0.9
    noise: Real = None
    G: Any = None
    states: Any = None
    actions: Any = None

    def __post_init__(self) -> None:
        A = read_matrix("A", self.A, None, None)
        B = read_matrix("B", self.B, len(A), None)
        n, m = B.shape
        Q, R = read_matrix("Q", self.Q, n, n), read_matrix("R", self.R, m, m)
        G = None if self.G is None else read_matrix("G", self.G, n, None)
        vars(self).update(A=A, B=B, Q=Q, R=R, G=G)
        for name, size in (("states", n), ("actions", m)):
            box = getattr(self, name)
            if box is None or isinstance(box, BalancedBox):
                vars(self)[name] = BalancedBox([-1] * size, 1)
            elif not isinstance(box, Box) or box.shape != (size,):
                raise ValueError(f"{name} must be a Box of {size} numbers; got {box!r}")
        super().__post_init__()
        if isinstance(self.states, BalancedBox) and not is_traced(A, B, Q, R):
            vars(self)["states"] = balanced_states(A, B, Q, R)

    def validate(self) -> None:
        super().validate()
        if self.noise is not None:
            require_non_negative("noise", self.noise)
            refuse_where(
                "Noise needs dt > 0, or the velocity is infinite, and gamma < 1, or the value is. "
                "The optimal gain is the same without noise.",
                lambda noise, dt, gamma: (noise > 0) & ((dt == 0) | (gamma == 1)),
                *(self.noise, self.dt, self.gamma),
            )
        elif self.G is not None:
            raise ValueError("G shapes the noise, so it needs a strength too, such as noise=1")
        for name in ("Q", "R"):
            if not is_traced(matrix := getattr(self, name)):
                require_definite(name, matrix, strictly=name == "R")
        if not is_traced(problem := (self.A, self.B, self.Q, self.gamma, self.dt)):
            require_optimum(*problem)

    def step(self, state: jax.Array, action: jax.Array, key: jax.Array) -> Transition:
        held, n, z = self.held_input(), len(state), jnp.concatenate([state, action])
        velocity = product(held.velocity[:n], z)
        reward_rate = -jnp.sum(z * product(held.cost, z))
        if self.noise is not None:
            spread = _square_root(held.covariance[:n, :n])
            spread *= self.noise / jnp.sqrt(jnp.where(self.dt > 0, self.dt, 1))
            velocity += product(spread, jax.random.normal(key, (n,), velocity.dtype))
            reward_rate -= self.noise**2 * held.noise_cost
        next_state = state + self.dt * velocity
        return Transition(state, action, reward_rate, next_state, velocity, self.dt, self.gamma)

    @jax.jit
    def held_input(self) -> HeldInput:
        """One step's matrices, for noise of strength 1."""
        env, (n, m) = cast_reals(self, self.dtype), self.B.shape
        G = jnp.eye(n, dtype=self.dtype) if env.G is None else env.G
        drift = jnp.pad(jnp.hstack([env.A, env.B]), ((0, m), (0, 0)))
        cost = symmetric(jax.scipy.linalg.block_diag(env.Q, env.R))
        return hold(drift, cost, jnp.pad(G @ G.T, (0, m)), env.gamma, env.dt)

    @jax.jit
    def regulator(self) -> Regulator:
        """The optimum. Discounting is the same as shrinking the state by √γ a second."""
        held, n, root = self.held_input(), len(self.A), jnp.sqrt(self.gamma)
        a, b = jnp.split(discount(root, self.dt) * held.velocity[:n], [n], axis=1)
        a += discount_slope(root, self.dt) * jnp.eye(n, dtype=a.dtype)
        return regulator(a, b, held.cost, self.dt)

    @jax.jit
    def scales(self) -> Scales:
        """The sizes from which default rates and exploration follow."""
        best, n = self.regulator(), len(self.A)
        units = jnp.asarray(self.states.extent, self.dtype)
        policy = jnp.concatenate([jnp.eye(n, dtype=self.dtype), -best.gain]) * units[None]
        cost = jnp.trace(policy.T @ self.held_input().cost @ policy)
        cost = jnp.where(cost > 0, cost, 1)
        reach = jnp.sqrt(cost / jnp.diag(best.curvature))
        closed = best.closed_loop * units[None] / units[:, None]
        pushes = self.held_input().velocity[:n, n:] * reach[None] / units[:, None]
        value = jnp.minimum(
            cost / magnitude(jnp.linalg.norm(pushes)), jnp.diag(best.value) @ units**2
        )
        # Until the policy catches up, V grows as the uncontrolled system does over a step.
        drift = self.held_input().velocity[:n, :n] * units[None] / units[:, None]
        growth = jnp.sum((jnp.eye(n, dtype=self.dtype) + self.dt * drift) ** 2) / n
        seconds = 1 / magnitude(scatter(closed, self.dt)) / jnp.maximum(1, growth)
        # Wide departures stand out from the errors that V still has.
        return Scales(3 * reach, 9 * cost, value, seconds)


def _square_root(covariance: jax.Array) -> jax.Array:
    """A Cholesky factor, also where noise misses some directions."""
    limits = jnp.finfo(covariance.dtype)
    slack = 4 * len(covariance) * limits.eps * jnp.diag(covariance) + limits.tiny
    return jnp.linalg.cholesky(covariance + jnp.diag(slack))
