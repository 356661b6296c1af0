"""For each kind of problem: its default protocol, its metrics, and how large is too large."""

from advjax.experiments.profiles import lqr
from advjax.experiments.profiles.base import Profile, complete, profile_of

__all__ = ["Profile", "complete", "lqr", "profile_of"]
