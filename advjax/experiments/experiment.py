"""The pure layer: one learner in one environment."""

import dataclasses
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp

from advjax.core.arrays import Tree, cast_reals, within
from advjax.core.component import Component, is_built_in
from advjax.core.protocols import Environment, Experience, Exploration, Learner
from advjax.core.transition import Transition
from advjax.experiments.encoding import uses_own_code
from advjax.experiments.profiles import Profile, complete, profile_of
from advjax.experiments.profiles.base import UNKNOWN_SCALE_BOUND


class State(NamedTuple):
    learner: Tree
    memory: Tree
    """What the source of experience carries from step to step."""


class Experiment(Component):
    """What `run` repeats, as pure functions for your own `jit`, `vmap`, `scan` and `grad`.

    Args:
        exploration: by default, a random action half of the time.
        experience: by default, a fresh random state at every step.
        metrics: extra measurements, as a function `(env, learner, learner_state) -> dict`.

    >>> import advjax as aj
    >>> experiment = Experiment(aj.LQR(), aj.QLearning())
    >>> state = experiment.init(jax.random.key(0))
    >>> state, transition = experiment.step(state, jax.random.key(1))
    >>> list(experiment.measure(state))
    ['policy_error']
    """

    env: Environment
    learner: Learner
    exploration: Any = None
    experience: Any = None
    metrics: Any = None
    optimum: Any = dataclasses.field(default=None, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        vars(self).update(complete(vars(self)))
        super().__post_init__()

    def validate(self) -> None:
        for name, kind in _KINDS.items():
            part = getattr(self, name)
            if isinstance(part, type) and issubclass(part, kind):
                raise TypeError(f"{name} must be an instance: write {part.__name__}()")
            if not isinstance(part, kind):
                raise TypeError(
                    f"{name} must be an advjax.{kind.__name__}; got {part!r}. {_HINTS[name](part)}"
                )
        for name in ("dt", "gamma", "states", "actions"):
            if not hasattr(self.env, name):
                raise TypeError(
                    f"{type(self.env).__name__} must have {name}, as every problem does"
                )
        Environment.validate(self.env)  # even if a subclass's own validate leaves it out
        if not (self.metrics is None or callable(self.metrics)):
            raise TypeError(
                "metrics must be a function (env, learner, state) -> {name: number}; "
                f"got {self.metrics!r}"
            )
        self.learner.check(self.env)
        self.experience.check(self.env)

    def with_optimum(self) -> Self:
        """A copy that holds what its metrics need of the exact answer, if that cannot be traced."""
        return self.replace(optimum=self.profile.solve())

    @property
    def profile(self) -> Profile:
        return profile_of(self.env, self.optimum)

    @property
    def prepared_learner(self) -> Learner:
        """The learner, with its defaults filled in for this environment."""
        return self.learner.prepare(self.env)

    def init(self, key: jax.Array) -> State:
        learner_key, memory_key = jax.random.split(key)
        state = State(
            self.prepared_learner.init(learner_key),
            self.experience.init(self.env, self.exploration, memory_key),
        )
        return jax.tree.map(jnp.asarray, cast_reals(state, self.env.dtype))

    def step(self, state: State, key: jax.Array) -> tuple[State, Transition]:
        """Gather one transition and learn from it."""
        learner = self.prepared_learner
        collect_key, update_key = jax.random.split(key)
        memory, transition = self.experience.collect(
            state.memory, self.env, self.exploration, learner, state.learner, collect_key
        )
        learned = learner.update(state.learner, transition, update_key)
        return _conform(State(learned, memory), state), transition

    def measure(self, state: State) -> dict[str, jax.Array]:
        learner = self.prepared_learner
        measured = self.profile.measure(learner, state.learner)
        measured |= self.experience.measure(state.memory)
        if self.metrics is not None:
            measured |= self.metrics(self.env, learner, state.learner)
        for name, value in measured.items():
            if jnp.size(value) != 1:
                raise ValueError(f"Metric {name!r} must be one number; got {jnp.shape(value)}")
        return {name: jnp.asarray(v, self.env.dtype).reshape(()) for name, v in measured.items()}

    def is_costly(self, metric: str) -> bool:
        return metric in self.profile.costly

    def diverged(self, state: State) -> jax.Array:
        # A user's state may hold sums that rightly grow, unless it says which part is weights.
        rule = type(self.learner)
        is_weights = is_built_in(rule.init) or rule.parameters is not Learner.parameters
        bound = self.profile.bound() if is_weights else UNKNOWN_SCALE_BOUND
        return ~within(self.prepared_learner.parameters(state.learner), bound)

    def uses_own_code(self) -> bool:
        return uses_own_code(self)

    def learned(self, state: State) -> Tree:
        return state.learner


_KINDS: dict[str, type] = {
    "env": Environment,
    "learner": Learner,
    "exploration": Exploration,
    "experience": Experience,
}


_HINTS = {
    "env": lambda part: (
        "The environment comes first, and then the learner."
        if isinstance(part, Learner)
        else "For one of Gymnasium's, pass aj.FiniteMDP.from_gymnasium(it), or write an aj.Plant."
    ),
    "learner": lambda part: "Try aj.AdvantageUpdating().",
    "exploration": lambda part: "Try aj.EpsilonGreedy(0.1).",
    "experience": lambda part: "Try aj.Trajectories().",
}


def _conform(new: State, old: State) -> State:
    """Cast a stepped state back to the dtypes that it started with."""
    before, after = (jax.tree.map(jnp.shape, state) for state in (old, new))
    if before != after:
        raise ValueError(f"A step must keep the state's shapes; they went from {before} to {after}")
    return jax.tree.map(lambda leaf, like: jnp.asarray(leaf, like.dtype), new, old)
