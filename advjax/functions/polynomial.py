"""Polynomials in the state."""

import itertools
import math

import jax
import jax.numpy as jnp

from advjax.core.checks import whole_number
from advjax.functions.basis import Basis

_MOST_TERMS = 500


class Polynomial(Basis):
    """Every polynomial in x up to a total degree.

    The features are products of Legendre polynomials. They are orthogonal over the box of states,
    where plain powers are so alike that gradient steps can hardly tell them apart.
    """

    degree: int = 4

    def validate(self) -> None:
        whole_number("degree", self.degree)
        if self.states is not None and self.count > _MOST_TERMS:
            raise ValueError(
                f"degree={self.degree} gives {self.count:,} terms in {self.states.shape[0]} "
                f"dimensions, and at most {_MOST_TERMS} are allowed. Lower it, or use CMAC()."
            )

    @property
    def count(self) -> int:
        return math.comb(self.states.shape[0] + self.degree, self.degree)

    def active(self, x: jax.Array) -> tuple[None, jax.Array]:
        z = 2 * self.scaled(x) - 1
        legendre = [jnp.ones_like(z), z]
        for n in range(1, self.degree):
            legendre.append(((2 * n + 1) * z * legendre[n] - n * legendre[n - 1]) / (n + 1))
        terms, squares = [], 0
        for degree in range(self.degree + 1):
            for axes in itertools.combinations_with_replacement(range(len(z)), degree):
                orders = {axis: axes.count(axis) for axis in axes}
                square = math.prod(2 * n + 1 for n in orders.values())  # at a corner of the box
                factors = (legendre[n][axis] for axis, n in orders.items())
                terms.append(square**0.5 * math.prod(factors, start=legendre[0][0]))
                squares += square
        return None, jnp.stack(terms) / squares**0.5
