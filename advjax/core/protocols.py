"""What an environment, a function, a learner and a source of experience must provide.

Every method is pure and describes one learner. The engine adds the population.
"""

import dataclasses
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real, Tree, cast_reals
from advjax.core.checks import require, require_non_negative
from advjax.core.component import Component
from advjax.core.transition import Transition


class Environment(Component):
    """A problem. It has `dt`, `gamma`, and the spaces `states` and `actions`."""

    if TYPE_CHECKING:  # Subclasses declare these as they like: fields, constants or properties.

        def __getattr__(self, name: str) -> Any: ...

    def step(self, state: jax.Array, action: jax.Array, key: jax.Array) -> Transition:
        raise NotImplementedError(f"{type(self).__name__} must define step(state, action, key)")

    def transition(self, state: jax.Array, action: jax.Array, key: jax.Array) -> Transition:
        """`step`, with its output checked and brought to this problem's dtype."""
        step = self.step(state, cast_reals(action, self.dtype), key)
        name = f"{type(self).__name__}.step"
        if not isinstance(step, Transition):
            raise TypeError(f"{name} must return an advjax.Transition; got {type(step).__name__}")
        if jnp.size(step.reward_rate) != 1 or jnp.shape(step.next_state) != jnp.shape(state):
            raise ValueError(
                f"{name} must give one reward_rate and a next_state of shape {jnp.shape(state)}; "
                f"got shapes {jnp.shape(step.reward_rate)} and {jnp.shape(step.next_state)}"
            )
        reward_rate = jnp.asarray(step.reward_rate, self.dtype).reshape(())
        return cast_reals(step._replace(reward_rate=reward_rate), self.dtype)

    def reset(self, key: jax.Array) -> jax.Array:
        """The first state of an episode."""
        return self.states.sample(key, self.dtype)

    def validate(self) -> None:
        require_non_negative("dt", self.dt)
        require("gamma", self.gamma, lambda g: (g > 0) & (g <= 1), "above 0 and at most 1")

    @property
    def dtype(self) -> Any:
        """The dtype of real numbers in this problem."""
        return jnp.result_type(self.dt, self.gamma, float)


class Function(Component):
    """A way to represent V(x), or with actions Q(x, u) or A(x, u). Its weights are kept apart."""

    states: Any = dataclasses.field(default=None, kw_only=True, repr=False)
    actions: Any = dataclasses.field(default=None, kw_only=True, repr=False)

    @property
    def is_piecewise_constant(self) -> bool:
        """Whether this has no slope in x, so that as V it needs dt > 0."""
        return False

    def adapt(self, env: Environment, *, as_q: bool = False) -> Self:
        """This representation, with any defaults that depend on more than the spaces filled in."""
        return self

    def prepare(self, states: Any, actions: Any = None) -> Self:
        """This representation over the given spaces; without `actions` it is a value function."""
        return self.replace(states=states, actions=actions)

    def init(self, key: jax.Array) -> Tree:
        raise NotImplementedError

    def __call__(self, weights: Tree, x: jax.Array, u: Any = None) -> jax.Array:
        raise NotImplementedError

    def greedy(self, weights: Tree, x: jax.Array) -> jax.Array:
        """The action with the highest value in state x."""
        raise NotImplementedError

    def maximum(self, weights: Tree, x: jax.Array) -> jax.Array:
        return self(weights, x, self.greedy(weights, x))

    def action_values(self, weights: Tree, x: jax.Array) -> jax.Array | None:
        """The value of every action in x, if they can be listed; −inf for those that x lacks."""
        return None

    def gain(self, weights: Tree) -> jax.Array | None:
        """K, if the greedy policy is u = −K·x wherever the actions' bounds allow."""
        return None

    def nudge(self, weights: Tree, x: jax.Array, u: Any = None, *, by: Real) -> Tree:
        """The paper's arrow: f ←α target is `nudge(..., by=α·(target − f))`, a gradient step."""
        gradient = jax.grad(self)(weights, x, u)
        return self.constrain(jax.tree.map(lambda w, dw: w + by * dw, weights, gradient))

    def shift(self, weights: Tree, x: jax.Array, u: Any, *, by: Real) -> Tree:
        """A nudge whose size is the same for every action in x, of which u is a random one."""
        return self.nudge(weights, x, u, by=by)

    def constrain(self, weights: Tree) -> Tree:
        """Restore any property that the weights must keep, after they change."""
        return weights

    def difference_quotient(self, weights: Tree, transition: Transition) -> jax.Array:
        """(V(x′) − V(x))/dt, as V's slope at the midpoint. This is exact for a quadratic."""
        midpoint = transition.state + transition.velocity * (transition.dt / 2)
        return jax.jvp(lambda x: self(weights, x), (midpoint,), (transition.velocity,))[1]

    def default_rates(self, dt: Real) -> dict[str, Real]:
        """Stable values for Q-learning's `q` and advantage updating's `alpha`, `beta`, `omega`."""
        raise ValueError(f"{type(self).__name__} has no default rates; give the learner its own")


class Learner(Component):
    """A learning rule. Its fields are settings; what it has learned is a separate `state`."""

    default_dtype: ClassVar[str] = "float64"

    def check(self, env: Environment) -> None:
        """Raise if this rule cannot learn `env`."""

    def fed_by(self, experience: "Experience", env: Environment) -> "Experience":
        """`experience`, wrapped if need be so that it gives what `update` takes."""
        return experience

    def prepare(self, env: Environment) -> "Learner":
        """This learner, with whatever depends on the problem filled in: spaces, default rates."""
        return self

    def init(self, key: jax.Array) -> Tree:
        raise NotImplementedError(f"{type(self).__name__} must define init(key)")

    def update(self, state: Tree, transition: Transition, key: jax.Array) -> Tree:
        raise NotImplementedError(
            f"{type(self).__name__} must define update(state, transition, key)"
        )

    def act(self, state: Tree, x: jax.Array) -> jax.Array:
        """The greedy action in x."""
        raise NotImplementedError(f"{type(self).__name__} must define act(state, x)")

    def preferences(self, state: Tree, x: jax.Array, dt: Real = 1) -> jax.Array | None:
        """A score for every action in x, if they can be listed; −inf for those that x lacks.

        Where scores are returns, they are divided by `dt`, so that their gaps are advantages.
        """
        return None

    def state_value(self, state: Tree, x: jax.Array) -> jax.Array | None:
        """The estimate of V*(x), if the rule has one."""
        return None

    def gain(self, state: Tree) -> jax.Array | None:
        """K, if the policy is u = −K·x."""
        return None

    def parameters(self, state: Tree) -> Tree:
        """The part of `state` whose growth means divergence."""
        return state


class Exploration(Component):
    """Chooses the actions that a learner learns from. `habit` is its own state, if it needs one."""

    def init(self, env: Environment, key: jax.Array) -> Tree:
        return ()

    def choose(
        self,
        habit: Tree,
        env: Environment,
        learner: Learner,
        state: Tree,
        x: jax.Array,
        key: jax.Array,
    ) -> tuple[Tree, jax.Array]:
        """The next `habit`, and the action to take in x. `state` is the learner's."""
        raise NotImplementedError


class Experience(Component):
    """A source of transitions. `memory` is its own state, and holds the exploration's."""

    def check(self, env: Environment) -> None:
        """Raise if this source cannot serve `env`."""

    def seconds_per_step(self, env: Environment) -> Real:
        """How much of the problem's time one `collect` covers."""
        return env.dt

    def init(self, env: Environment, exploration: Exploration, key: jax.Array) -> Tree:
        raise NotImplementedError

    def collect(
        self,
        memory: Tree,
        env: Environment,
        exploration: Exploration,
        learner: Learner,
        state: Tree,
        key: jax.Array,
    ) -> tuple[Tree, Transition]:
        """The next `memory`, and what the learner's `update` is given. `state` is the learner's."""
        raise NotImplementedError

    def measure(self, memory: Tree) -> dict[str, jax.Array]:
        return {}


class Task(Protocol):
    """All that the engine knows of an experiment. A task is a pytree of its settings."""

    def init(self, key: jax.Array) -> Tree: ...

    def step(self, state: Tree, key: jax.Array) -> tuple[Tree, Any]: ...

    def measure(self, state: Tree) -> dict[str, jax.Array]:
        """Named scalars that say how well one learner is doing."""
        ...

    def is_costly(self, metric: str) -> bool:
        """Whether a criterion on `metric` is checked only where curves are recorded."""
        ...

    def diverged(self, state: Tree) -> jax.Array: ...

    def uses_own_code(self) -> bool:
        """Whether any of it is a user's, and so may do something else the next time."""
        ...

    def learned(self, state: Tree) -> Tree:
        """The leaves of `state` that a result keeps."""
        ...
