"""Advantage updating with networks."""

import dataclasses
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Real, Tree
from advjax.core.batch import Batch, Ending, mean_where
from advjax.core.checks import require_non_negative
from advjax.core.protocols import Environment
from advjax.core.time import observed_advantage
from advjax.core.transition import Transition
from advjax.functions.slopes import require_smooth
from advjax.learners.deep import DeepLearner, Training, robust_loss

_FIRST_DISCOUNT = 1.5  # extra, for each unit of time
_HEADROOM = 1.0  # Any less, and the ceiling would turn the noise in V into a bias.
_CUT_OFF = -6, 3  # Bad news counts more: where V promises too much, the policy goes and fails.
_WALL = 1.2  # times the box


class Weights(NamedTuple):
    advantage: Tree
    value: Tree
    level: jax.Array


class DeepAdvantageUpdating(DeepLearner):
    """Learns V and A from batches, with the same settings at any dt, 0 included.

        t = (R + γ^dt·V(x′) − V(x))/dt          the advantage observed (equation 18)
        a = A(x, u) − max A(x, ·)               so equation 23 is not needed
        Δw ∝ (t − a)·∇(a + V(x) − φ·t)          in units in which time and reward are about 1

    Where an episode ends, V(x) + a·dt moves toward the last reward. With diffusion, t is the mean
    over the noise and its mirror image, which cancels the part that grows as 1/√dt. V is held back
    from rising far above what the best reward seen could ever earn.

    Args:
        residual: φ, the weight of the residual gradient. Without it, V is unstable at small dt.
        myopic_steps: learning starts with a short horizon, which fades with this time constant.
            Within a box, Bellman's equation has false solutions, and this leads past them.
        value_function: the representation of V; by default, of the same kind as A's.
    """

    warm_up = 300  # At first, a replay buffer holds too little to be fitted hard.
    weight_decay = 0.04

    _: dataclasses.KW_ONLY
    residual: Real = 0.5
    myopic_steps: Real = 150.0
    value_function: Any = None

    def validate(self) -> None:
        super().validate()
        require_non_negative("residual", self.residual)
        require_non_negative("myopic_steps", self.myopic_steps)

    def check(self, env: Environment) -> None:
        super().check(env)
        require_smooth(self.value_function or self.function, env, "residual", self.residual)

    def prepare(self, env: Environment) -> Self:
        prepared = super().prepare(env)
        value = (self.value_function or self.function).prepare(prepared.view.states)
        return prepared.replace(value_function=value)

    def initial_weights(self, key: jax.Array) -> Weights:
        a_key, v_key = jax.random.split(key)
        return Weights(self.function.init(a_key), self.value_function.init(v_key), jnp.zeros(()))

    def loss(self, weights: Weights, state: Training, batch: Batch) -> tuple[jax.Array, jax.Array]:
        V, units = self.value_function, state.units
        age = (state.updates + 1).astype(units.time.dtype) / self.myopic_steps
        myopia = jnp.exp(-_FIRST_DISCOUNT * jnp.exp(-age))

        def observed(step: Transition) -> jax.Array:
            going_on = step._replace(gamma=step.gamma * myopia, terminated=False)
            t = observed_advantage(V, weights.value, going_on)
            return t if step.mirror is None else (t + observed(step.mirror)) / 2

        def of_transition(seen: Transition) -> tuple[jax.Array, jax.Array, jax.Array]:
            step = units.transition(seen if batch.endings is None else _walled(seen), weights.level)
            t, a = observed(step), self._relative(weights, seen.state, seen.action)
            v = V(weights.value, step.state)
            return t - a, a + v - self.residual * t, v

        def of_ending(end: Ending) -> jax.Array:
            a = self._relative(weights, end.state, end.action)
            q = V(weights.value, units.weights * end.state) + a * end.dt / units.time
            return (q - units.output(end.reward, weights.level)) ** 2 / 2

        errors, moved, values = jax.vmap(of_transition)(batch.transitions)
        if batch.endings is None:  # The mean error is then the level's to mend, and not V's.
            moved -= mean_where(values, batch.goes_on)
        loss, error = robust_loss(errors, moved, batch.goes_on, *_CUT_OFF)
        # Residuals alone allow V a false peak at a goal, where few samples fall.
        above = jnp.maximum(values - units.output(units.ceiling, weights.level), 0)
        excess = jax.nn.relu(units.grip * above - _HEADROOM)
        loss += mean_where(excess**2 / 2, batch.goes_on)
        if batch.endings is not None:
            loss += mean_where(jax.vmap(of_ending)(batch.endings), batch.endings.is_real)
        return loss, error

    def state_value(self, state: Training, x: jax.Array) -> jax.Array:
        output = self.value_function(state.average.value, state.units.weights * self.view.state(x))
        return state.units.value(output, state.average.level)

    def advantage(self, state: Training, x: jax.Array, u: jax.Array) -> jax.Array:
        a = self._relative(state.average, self.view.state(x), self.view.action(u))
        return state.units.reward * a

    def standings(self, state: Training, x: jax.Array) -> jax.Array:
        """Each discrete action's advantage, as a fraction of one that is too large to doubt."""
        space = self.view.env.actions
        actions = np.arange(space.size, dtype=np.int32)
        advantages = jax.vmap(self.advantage, (None, None, 0))(
            state, x, jax.vmap(self.view.real_action)(actions)
        )
        return advantages / state.units.decisive(self.view.env.gamma)

    def _relative(self, weights: Weights, x: jax.Array, u: jax.Array) -> jax.Array:
        return self.function(weights.advantage, x, u) - self.function.maximum(weights.advantage, x)


def _walled(seen: Transition) -> Transition:
    """No drift outward beyond the box, where nothing pins V, and leaving could pass for a goal."""
    is_leaving = (jnp.abs(seen.state) > _WALL) & (seen.state * seen.drift > 0)

    def stopped(step: Transition) -> Transition:
        return step._replace(velocity=step.velocity - jnp.where(is_leaving, seen.drift, 0))

    return stopped(seen)._replace(mirror=seen.mirror and stopped(seen.mirror))
