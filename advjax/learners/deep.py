"""What the learners that train networks on batches have in common."""

import dataclasses
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp

from advjax.core.arrays import Real, Tree, cast_reals, either
from advjax.core.batch import Batch, mean_where
from advjax.core.checks import require_non_negative, require_positive
from advjax.core.choices import Choices
from advjax.core.protocols import Environment, Experience, Function, Learner
from advjax.core.spaces import Box, Discrete
from advjax.core.transition import Transition
from advjax.core.view import View
from advjax.experience.batches import Batched, Batches
from advjax.experience.filters import Filter
from advjax.experience.likely_states import LikelyStates
from advjax.experience.random_states import RandomStates
from advjax.experience.replay import Replay
from advjax.functions.mlp import MLP
from advjax.learners.deep_units import Units

_ERRORS_REMEMBERED = 100


class Training(NamedTuple):
    weights: Tree
    """The first of its parts belongs to `function`, and decides the policy."""
    average: Tree
    """The recent mean of `weights`. The policy and the values come from this."""
    optimiser: Tree
    updates: jax.Array
    units: Units
    error: jax.Array
    """The recent mean size of the Bellman residual per second, over the spread of the reward."""
    target: Tree = None
    """Weights that lag behind, if the rule has any."""


class DeepLearner(Learner):
    """Descends a subclass's `loss`, in units that are read from the problem.

    Functions see states and box actions in [−1, 1], and discrete actions as indices.

    Args:
        learning_rate: after n updates the rate is this over 1 + n/`decay_steps`.
        averaging: the fraction of the updates so far over which the policy's weights are averaged.
        optimiser: a function from a rate to an optax optimiser, such as `optax.adamw`.
        function: the representation of A or Q.
    """

    default_dtype = "float32"
    warm_up: ClassVar[int] = 1
    """The updates over which the rate is phased in."""
    weight_decay: ClassVar[float] = 0.0

    learning_rate: Real = 0.04
    _: dataclasses.KW_ONLY
    decay_steps: Real = 300.0
    averaging: Real = 0.05
    optimiser: Any = None
    function: Any = MLP()
    view: Any = dataclasses.field(default=None, repr=False)

    def initial_weights(self, key: jax.Array) -> Tree:
        raise NotImplementedError

    def loss(self, weights: Tree, state: Training, batch: Batch) -> tuple[jax.Array, jax.Array]:
        """What to descend, and the batch's `error`. Only states and actions have lost units."""
        raise NotImplementedError

    def state_value(self, state: Training, x: jax.Array) -> jax.Array:
        """V(x), in the problem's units."""
        raise NotImplementedError

    def advantage(self, state: Training, x: jax.Array, u: jax.Array) -> jax.Array:
        """A(x, u) in reward per second. It is 0 for the greedy action."""
        raise NotImplementedError

    def validate(self) -> None:
        require_positive("learning_rate", self.learning_rate)
        require_positive("decay_steps", self.decay_steps)
        require_non_negative("averaging", self.averaging)
        if not isinstance(self.function, Function):
            raise TypeError(f"function must be like aj.MLP(width=64); got {self.function!r}")
        if not (self.optimiser is None or callable(self.optimiser)):
            raise TypeError(
                "optimiser must be a function of the rate: write optax.adam, not optax.adam(1e-3), "
                "and set learning_rate="
            )

    def check(self, env: Environment) -> None:
        name = type(self).__name__
        if not isinstance(env.states, Box):
            raise TypeError(f"{name} needs states in a Box; got {env.states!r}")
        if not isinstance(env.actions, Box | Choices | Discrete):
            raise TypeError(f"{name} needs actions with bounds; got {env.actions!r}")

    def fed_by(self, experience: Experience, env: Environment) -> Experience:
        self.check(env)
        if isinstance(experience.source if isinstance(experience, Replay) else experience, Filter):
            raise TypeError(
                f"{type(self).__name__} cannot use a filter's estimate of dV/dt, since it needs "
                "the velocity. AdvantageUpdating can."
            )
        if isinstance(experience, RandomStates | LikelyStates):
            return Batches(experience)
        batched = experience if isinstance(experience, Batched) else Replay(experience)
        return batched.paced_for(env) if isinstance(batched, Replay) else batched

    def prepare(self, env: Environment) -> Self:
        view = View.of(env)
        return self.replace(view=view, function=self.function.prepare(view.states, view.actions))

    def init(self, key: jax.Array) -> Training:
        one = jnp.ones((), self.view.env.dtype)
        weights = cast_reals(self.initial_weights(key), one.dtype)
        units = Units(one, jnp.ones_like(self.view.centre), one, 0 * one, one, one)
        moments = self._optimiser(one).init(weights)
        return Training(weights, weights, moments, jnp.zeros((), int), units, one)

    def update(self, state: Training, transition: Batch | Transition, key: jax.Array) -> Training:
        """One gradient step on a `Batch`, or on stacked transitions."""
        batch = transition if isinstance(transition, Batch) else Batch.of(transition)
        found = Units.of(self.view, batch.survey or batch)
        units = either(state.updates == 0, found, state.units).seeing(batch)
        state, n = state._replace(units=units), state.updates.astype(state.error.dtype)

        gradient, error = jax.grad(self.loss, has_aux=True)(state.weights, state, self._seen(batch))
        rate = (
            self.learning_rate * jnp.minimum(1, (1 + n) / self.warm_up) / (1 + n / self.decay_steps)
        )
        optimiser = self._optimiser(rate)
        steps, moments = optimiser.update(gradient, state.optimiser, state.weights)
        weights = jax.tree.map(jnp.add, state.weights, steps)
        average = blend(state.average, weights, 1 + self.averaging * n)
        error = blend(state.error, error, jnp.minimum(1 + n, _ERRORS_REMEMBERED))
        return Training(weights, average, moments, state.updates + 1, units, error, state.target)

    def act(self, state: Training, x: jax.Array) -> jax.Array:
        return self.view.real_action(self.function.greedy(state.average[0], self.view.state(x)))

    def latest(self, state: Training) -> Training:
        """`state`, made to act on its newest weights and not their average."""
        return state._replace(average=state.weights)

    def parameters(self, state: Training) -> Tree:
        return state.weights

    def _seen(self, batch: Batch) -> Batch:
        view, ends = self.view, batch.endings
        if ends is not None:
            state, action = jax.vmap(view.state)(ends.state), jax.vmap(view.action)(ends.action)
            ends = ends._replace(state=state, action=action)
        return Batch(jax.vmap(view.transition)(batch.transitions), batch.is_real, ends)

    def _optimiser(self, rate: Real) -> Any:
        import optax

        if self.optimiser:
            return self.optimiser(rate)
        # Values flow along the dynamics, and more momentum turns that flow into oscillation.
        return optax.adamw(rate, b1=0.8, b2=0.99, weight_decay=self.weight_decay)


def robust_loss(
    error: jax.Array, moved: jax.Array, counts: jax.Array, least: float = -1, most: float = 1
) -> tuple[jax.Array, Any]:
    """A loss that raises `moved` where `error` is positive, and the errors' mean size.

    Errors are cut off at `least` and `most` times that, or those at V's kinks would drown the rest.
    """
    size = mean_where(jnp.abs(error), counts)
    kept = jnp.clip(error, least * size, most * size)
    return -mean_where(jax.lax.stop_gradient(kept) * moved, counts), size


def blend(mean: Tree, new: Tree, count: Real) -> Tree:
    return jax.tree.map(lambda old, now: old + (now - old) / count, mean, new)
