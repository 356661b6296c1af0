"""Q-learning."""

from typing import Any

import jax

from advjax.core.arrays import Real, Tree
from advjax.core.checks import refuse_where, require_positive
from advjax.core.protocols import Environment, Learner
from advjax.core.rates import require_rate
from advjax.core.time import discount, unless_terminated
from advjax.core.transition import Transition
from advjax.functions.defaults import default_function, require_functions
from advjax.learners.scheduled import with_schedules


class QLearning(Learner):
    """Q(x, u) ←α R + γ^dt · max Q(x′, ·)    (equation 16).

    Args:
        alpha: the rate α: a number, an optax schedule or a `RobbinsMonro` gain. The default is
            one that is stable for `function`.
        function: the representation of Q. The default suits the environment.
    """

    alpha: Real = None
    function: Any = None

    def validate(self) -> None:
        require_functions(self)
        require_rate("alpha", self.alpha, require_positive)

    def check(self, env: Environment) -> None:
        refuse_where(
            "Q-learning needs dt > 0: at dt = 0, Q is the same for every action, so it holds no "
            "policy. AdvantageUpdating works at dt = 0.",
            lambda dt: dt == 0,
            env.dt,
        )

    def prepare(self, env: Environment) -> Learner:
        self.check(env)
        function = (self.function or default_function(env)).adapt(env, as_q=True)
        function = function.prepare(env.states, env.actions)
        alpha = function.default_rates(env.dt)["q"] if self.alpha is None else self.alpha
        return with_schedules(self.replace(alpha=alpha, function=function), env, alpha="pair")

    def init(self, key: jax.Array) -> Tree:
        # Split as AdvantageUpdating does, so that Q and A start alike, as in the paper.
        return self.function.init(jax.random.split(key)[0])

    def update(self, state: Tree, transition: Transition, key: jax.Array) -> Tree:
        q, x, u = self.function, transition.state, transition.action
        g = discount(transition.gamma, transition.dt)
        future = unless_terminated(transition, q.maximum(state, transition.next_state), 0)
        target = transition.reward + g * future
        return q.nudge(state, x, u, by=self.alpha * (target - q(state, x, u)))

    def act(self, state: Tree, x: jax.Array) -> jax.Array:
        return self.function.greedy(state, x)

    def preferences(self, state: Tree, x: jax.Array, dt: Real = 1) -> jax.Array | None:
        values = self.function.action_values(state, x)
        return None if values is None else values / dt

    def state_value(self, state: Tree, x: jax.Array) -> jax.Array:
        return self.function.maximum(state, x)

    def gain(self, state: Tree) -> jax.Array | None:
        return self.function.gain(state)
