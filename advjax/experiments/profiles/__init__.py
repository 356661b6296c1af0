"""For each kind of problem: its default protocol, its metrics, and how large is too large."""

from advjax.experiments.profiles import (
    action_increments,
    finite,
    gymnax,
    linear_quadratic,
    lqr,
    plant,
)
from advjax.experiments.profiles.base import Profile, complete, profile_of

__all__ = [
    "Profile",
    "action_increments",
    "complete",
    "finite",
    "gymnax",
    "linear_quadratic",
    "lqr",
    "plant",
    "profile_of",
]
