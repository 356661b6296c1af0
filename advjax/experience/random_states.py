"""The protocol of section 6: every step starts somewhere new."""

import jax

from advjax.core.arrays import Tree
from advjax.core.protocols import Environment, Experience, Exploration, Learner
from advjax.core.transition import Transition


class RandomStates(Experience):
    """Each transition starts from a fresh, uniformly random state. This works down to dt = 0."""

    def init(self, env: Environment, exploration: Exploration, key: jax.Array) -> Tree:
        return exploration.init(env, key)

    def collect(
        self,
        memory: Tree,
        env: Environment,
        exploration: Exploration,
        learner: Learner,
        state: Tree,
        key: jax.Array,
    ) -> tuple[Tree, Transition]:
        state_key, action_key, step_key = jax.random.split(key, 3)
        x = env.states.sample(state_key, env.dtype)
        habit, u = exploration.choose(memory, env, learner, state, x, action_key)
        return habit, env.transition(x, u, step_key)
