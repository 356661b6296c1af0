"""Finite MDPs, and the forms that they are read from."""

from advjax.envs.finite.mdp import FiniteMDP

__all__ = ["FiniteMDP"]
