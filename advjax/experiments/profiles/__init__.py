"""For each kind of problem: its default protocol, its metrics, and how large is too large."""

from advjax.experiments.profiles import finite, linear_quadratic, lqr, plant
from advjax.experiments.profiles.base import Profile, complete, profile_of

__all__ = ["Profile", "complete", "finite", "linear_quadratic", "lqr", "plant", "profile_of"]
