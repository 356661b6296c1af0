"""What `run` needs to know about a kind of problem."""

from typing import Any, ClassVar

import jax

from advjax.core.arrays import Real, Tree
from advjax.core.protocols import Environment, Experience, Exploration, Learner
from advjax.experience.exploration import EpsilonGreedy
from advjax.experience.random_states import RandomStates

DIVERGENCE_FACTOR = 1e3
"""A weight this many times the problem's scale has diverged."""

UNKNOWN_SCALE_BOUND = 1e12

_PROFILES: dict[type, type["Profile"]] = {}


class Profile:
    """The defaults, metrics and scale of a problem about which nothing is known.

    A subclass names the environments that it serves: `class Mine(Profile, serves=MyEnvironment)`.
    """

    costly: ClassVar[tuple[str, ...]] = ()
    """Metrics too slow to evaluate at every step."""
    record: ClassVar[int | None] = None
    """The default for `run`'s `record`."""

    def __init_subclass__(cls, serves: type[Environment]) -> None:
        _PROFILES[serves] = cls

    def __init__(self, env: Any, optimum: Tree) -> None:
        self.env, self.optimum = env, optimum

    def exploration(self, learner: Learner) -> Exploration:
        return EpsilonGreedy()

    def experience(self, learner: Learner) -> Experience:
        return RandomStates()

    def default_record(self, has_criterion: bool) -> int | None:
        return self.record

    def solve(self) -> Tree:
        """Arrays that `measure` needs and that only the host can work out. They are `optimum`."""
        return None

    def measure(self, learner: Learner, state: Tree) -> dict[str, jax.Array]:
        return {}

    def bound(self) -> Real:
        """A learner with a parameter of greater magnitude has diverged."""
        return UNKNOWN_SCALE_BOUND


def profile_of(env: Environment, optimum: Tree = None) -> Profile:
    known = (_PROFILES[kind] for kind in type(env).__mro__ if kind in _PROFILES)
    return next(known, Profile)(env, optimum)


def complete(parts: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `Experiment`, with those that are None filled in to suit the rest."""
    profile = profile_of(parts["env"])
    defaults = {"exploration": profile.exploration, "experience": profile.experience}
    env, learner = parts["env"], parts["learner"]
    parts = parts | {k: default(learner) for k, default in defaults.items() if parts[k] is None}
    kinds = (env, Environment), (learner, Learner), (parts["experience"], Experience)
    if all(isinstance(*pair) for pair in kinds):  # `Experiment` reports any that is not.
        parts["experience"] = learner.fed_by(parts["experience"], env)
    return parts
