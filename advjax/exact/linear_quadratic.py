"""The optimum of a linear system with quadratic costs."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Real, is_traced
from advjax.core.component import assemble
from advjax.core.time import discount, discount_slope
from advjax.envs.linear_quadratic import LinearQuadratic
from advjax.exact.solve import evaluate, solver


class LinearQuadraticSolution(NamedTuple):
    """The methods take states [..., n] and actions [..., m], as lists or arrays."""

    gain: Any
    value_matrix: Any
    curvature: Any
    noise_cost: Real
    dt: Real
    error: Real
    """An estimate of the relative error of `value_matrix`."""

    def policy(self, x: Any) -> Any:
        """π*(x) = −gain·x."""
        return -_vectors("x", x, self.gain.T) @ self.gain.T

    def value(self, x: Any) -> Any:
        """V*(x) = −xᵀ·value_matrix·x − noise_cost."""
        return -_form(self.value_matrix, _vectors("x", x, self.value_matrix)) - self.noise_cost

    def advantage(self, x: Any, u: Any) -> Any:
        """A*(x, u) = −dᵀ·curvature·d, for d = u − π*(x)."""
        return -_form(self.curvature, _vectors("u", u, self.curvature) - self.policy(x))

    def q(self, x: Any, u: Any) -> Any:
        """Q*(x, u) = V*(x) + dt·A*(x, u)."""
        return self.value(x) + self.dt * self.advantage(x, u)


def _vectors(name: str, given: Any, matrix: Any) -> Any:
    """`given`, with a last axis as long as `matrix`. An axis of 1 may be left out."""
    array = (jnp if is_traced(given) else np).asarray(given)
    if len(matrix) == 1 and array.shape[-1:] != (1,):
        return array[..., None]
    if array.shape[-1:] != (len(matrix),):
        raise ValueError(f"{name} must have shape [..., {len(matrix)}]; got {list(array.shape)}")
    return array


def _form(matrix: Any, x: Any) -> Any:
    return (x @ matrix * x).sum(-1)


def solve_linear_quadratic(env: LinearQuadratic) -> LinearQuadraticSolution:
    best, n = env.regulator(), len(env.A)
    noise_cost = jnp.zeros((), env.dtype)
    if env.noise is not None:
        held, decay = env.held_input(), -discount_slope(env.gamma, env.dt)
        later = discount(env.gamma, env.dt) * jnp.sum(best.value * held.covariance[:n, :n])
        noise_cost = env.noise**2 * (held.noise_cost + later) / jnp.where(decay > 0, decay, 1)
    return LinearQuadraticSolution(
        best.gain, best.value, best.curvature, noise_cost, env.dt, best.error
    )


@solver.register
def _(env: LinearQuadratic, *, dtype: Any = "float64") -> LinearQuadraticSolution:
    # The boxes play no part, but are static and follow the matrices, so each would compile anew.
    unboxed = assemble(type(env), (vars(env) | {"states": None, "actions": None}).items())
    solution = evaluate(solve_linear_quadratic, unboxed, dtype)
    if not is_traced(solution) and not solution.error < np.finfo(dtype).eps ** (1 / 3):
        raise ValueError(
            f"This system is too ill-conditioned to solve in {np.dtype(dtype)} at dt={env.dt:g}: "
            f"the relative error would be about {solution.error:.1g}. An unstable mode may grow "
            "too much in one step, or be all but out of the actions' reach."
        )
    return solution
