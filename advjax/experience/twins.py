"""Two independent outcomes of each state and action."""

from typing import Any

import jax

from advjax.core.arrays import Real, Tree
from advjax.core.protocols import Environment, Experience, Exploration, Learner
from advjax.core.transition import Transition
from advjax.experience.filters import Filter


class Twins(Experience):
    """Gives each of `source`'s transitions a `twin`, by asking the environment again."""

    source: Any

    def check(self, env: Environment) -> None:
        if isinstance(self.source, Filter):
            raise TypeError(
                f"{type(self.source).__name__} watches one trajectory, so it has no second next "
                "state to give. Pass next_states=1."
            )
        self.source.check(env)

    def seconds_per_step(self, env: Environment) -> Real:
        return self.source.seconds_per_step(env)

    def init(self, env: Environment, exploration: Exploration, key: jax.Array) -> Tree:
        return self.source.init(env, exploration, key)

    def collect(
        self,
        memory: Tree,
        env: Environment,
        exploration: Exploration,
        learner: Learner,
        state: Tree,
        key: jax.Array,
    ) -> tuple[Tree, Transition]:
        key, twin_key = jax.random.split(key)
        memory, first = self.source.collect(memory, env, exploration, learner, state, key)
        twin = env.transition(first.state, first.action, twin_key)
        return memory, first._replace(twin=twin)

    def measure(self, memory: Tree) -> dict[str, jax.Array]:
        return self.source.measure(memory)
