"""Q-learning with a network."""

from typing import NamedTuple, Self

import jax

from advjax.core.arrays import Real, Tree
from advjax.core.batch import Batch, Ending, mean_where
from advjax.core.checks import require_non_negative
from advjax.core.protocols import Environment
from advjax.core.time import discount
from advjax.core.transition import Transition
from advjax.functions.network import Network
from advjax.learners.deep import DeepLearner, Training, blend, robust_loss
from advjax.learners.q_learning import QLearning


class Weights(NamedTuple):
    q: Tree


class DeepQLearning(DeepLearner):
    """Q(x, u) ← R + γ^dt·max Q̄(x′, ·), by gradient steps on batches (equation 16).

    It has the network, the rates, the units and the handling of endings of
    `DeepAdvantageUpdating`. It does better without that rule's warm-up and weight decay.

    Args:
        lag: the updates by which the target network Q̄ trails Q, on average.
    """

    lag: Real = 10.0

    def validate(self) -> None:
        super().validate()
        require_non_negative("lag", self.lag)

    def check(self, env: Environment) -> None:
        super().check(env)
        QLearning().check(env)

    def prepare(self, env: Environment) -> Self:
        rule = super().prepare(env)
        if not isinstance(rule.function, Network):
            return rule
        return rule.replace(function=rule.function.adapt(env, as_q=True))

    def initial_weights(self, key: jax.Array) -> Weights:
        return Weights(self.function.init(jax.random.split(key)[0]))

    def init(self, key: jax.Array) -> Training:
        state = super().init(key)
        return state._replace(target=state.weights)

    def update(self, state: Training, transition: Batch | Transition, key: jax.Array) -> Training:
        state = super().update(state, transition, key)
        return state._replace(target=blend(state.target, state.weights, 1 + self.lag))

    def loss(self, weights: Weights, state: Training, batch: Batch) -> tuple[jax.Array, jax.Array]:
        Q, units = self.function, state.units

        def of_transition(seen: Transition) -> tuple[jax.Array, jax.Array]:
            step, q = units.transition(seen, 0.0), Q(weights.q, seen.state, seen.action)
            future = discount(step.gamma, step.dt) * Q.maximum(state.target.q, seen.next_state)
            return (step.reward + future - q) / step.dt, q

        def of_ending(end: Ending) -> jax.Array:
            return (Q(weights.q, end.state, end.action) - units.output(end.reward, 0.0)) ** 2 / 2

        loss, error = robust_loss(*jax.vmap(of_transition)(batch.transitions), batch.goes_on)
        if batch.endings is not None:
            loss += mean_where(jax.vmap(of_ending)(batch.endings), batch.endings.is_real)
        return loss, error

    def state_value(self, state: Training, x: jax.Array) -> jax.Array:
        return state.units.value(self.function.maximum(state.average.q, self.view.state(x)), 0.0)

    def advantage(self, state: Training, x: jax.Array, u: jax.Array) -> jax.Array:
        Q, weights, seen = self.function, state.average.q, self.view.state(x)
        gap = Q(weights, seen, self.view.action(u)) - Q.maximum(weights, seen)
        return state.units.reward * gap * (state.units.time / self.view.env.dt)
