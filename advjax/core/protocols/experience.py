"""What a source of transitions, and the exploration that it uses, must provide."""

import jax

from advjax.core.arrays import Real, Tree
from advjax.core.component import Component
from advjax.core.protocols.environment import Environment
from advjax.core.protocols.learner import Learner
from advjax.core.transition import Transition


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
