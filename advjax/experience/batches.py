"""Many fresh transitions for each update."""

from typing import Any

import jax

from advjax.core.arrays import Real, Tree
from advjax.core.checks import whole_number
from advjax.core.protocols import Environment, Experience, Exploration, Learner
from advjax.experience.likely_states import LikelyStates
from advjax.experience.survey import member, survey


class Batched(Experience):
    """A source whose `collect` gives a `Batch` of `batch_size` transitions."""

    def validate(self) -> None:
        whole_number("batch_size", getattr(self, "batch_size"), least=1)  # noqa: B009

    def seconds_per_step(self, env: Environment) -> Real:
        raise ValueError(
            "Random states and logs have no clock, so seconds= has no meaning for them. "
            "Give steps=, or pass experience=aj.Trajectories()."
        )


class Batches(Batched):
    """Runs `batch_size` copies of `source` side by side, and uses each transition once."""

    source: Any = LikelyStates()
    batch_size: int = 128

    def check(self, env: Environment) -> None:
        self.source.check(env)

    def init(self, env: Environment, exploration: Exploration, key: jax.Array) -> Tree:
        keys = jax.random.split(key, self.batch_size)
        return jax.vmap(lambda key: self.source.init(env, exploration, key))(keys)

    def collect(
        self,
        memory: Tree,
        env: Environment,
        exploration: Exploration,
        learner: Learner,
        state: Tree,
        key: jax.Array,
    ) -> tuple[Tree, Any]:
        def one(memory: Tree, key: jax.Array) -> Tree:
            memory, step = self.source.collect(memory, env, exploration, learner, state, key)
            return memory, member(env, step)

        memory, batch = jax.vmap(one)(memory, jax.random.split(key, self.batch_size))
        return memory, batch._replace(survey=survey(env))
