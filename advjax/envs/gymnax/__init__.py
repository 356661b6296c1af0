"""Environments from gymnax, which is imported only when one is made."""

from advjax.envs.gymnax.adapter import Gymnax

__all__ = ["Gymnax"]
