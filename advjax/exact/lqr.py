"""The optimum of Baird's LQR, in closed form."""

from typing import Any, NamedTuple

import jax.numpy as jnp

from advjax.core.arrays import Real
from advjax.core.time import discount
from advjax.envs.lqr import LQR, discounted_moments
from advjax.exact.solve import evaluate, solver


class LQRSolution(NamedTuple):
    """Equations 34 to 37. The methods work elementwise on numbers, lists and arrays."""

    k1: Real
    k2: Real
    k3: Real
    dt: Real

    def policy(self, x: Any) -> Any:
        """π*(x) = −k1·x."""
        return -self.k1 * self._array(x)

    def value(self, x: Any) -> Any:
        """V*(x) = −k2·x²."""
        return -self.k2 * self._array(x) ** 2

    def advantage(self, x: Any, u: Any) -> Any:
        """A*(x, u) = −k3·(k1·x + u)²."""
        return -self.k3 * (self._array(u) - self.policy(x)) ** 2

    def q(self, x: Any, u: Any) -> Any:
        """Q*(x, u) = V*(x) + dt·A*(x, u)."""
        return self.value(x) + self.dt * self.advantage(x, u)

    def _array(self, x: Any) -> Any:
        return self.k1.__array_namespace__().asarray(x) if isinstance(x, list | tuple) else x


def solve_lqr(env: LQR) -> LQRSolution:
    """The constants of appendix B, rearranged so that nothing cancels as dt or ln γ goes to 0."""
    dt, g = env.dt, discount(env.gamma, env.dt)
    m0, m1, m2 = discounted_moments(env.gamma, dt)
    spread = dt**2 * (m0 * m2 - m1**2)
    c = m0**2 + spread
    b = -jnp.log(env.gamma) * (c + spread)
    k2 = 2 * c / (b + jnp.sqrt(b**2 + 4 * g * c))
    k3 = env.step_cost().uu + g * dt * k2
    k1 = (dt * m1 + g * k2) / k3
    return LQRSolution(k1, k2, k3, dt)


@solver.register
def _(env: LQR, *, dtype: Any = "float64") -> LQRSolution:
    return evaluate(solve_lqr, env, dtype)
