"""Dyna: a direct rule that also learns from a model."""

import dataclasses
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp

from advjax.core.arrays import Tree, cast_reals
from advjax.core.checks import whole_number
from advjax.core.lookup import below, put, take
from advjax.core.loops import repeat
from advjax.core.protocols import Environment, Learner
from advjax.core.transition import Transition
from advjax.experience.random_states import RandomStates
from advjax.functions.table import require_finite
from advjax.learners.estimated_model import EstimatedModel, require_outcomes, slots_for
from advjax.learners.q_learning import QLearning
from advjax.learners.wrapper import Wrapper


class Recollection(NamedTuple):
    model: EstimatedModel
    tried: jax.Array
    """The pairs that have been tried, as state × actions + action, and then spare room."""
    size: jax.Array


class Planning(NamedTuple):
    weights: Tree
    """The rule's own state."""
    recollection: Recollection | None


class Dyna(Wrapper):
    """After each real transition, `rule` also learns from `planning_steps` imagined ones.

    Args:
        rule: the direct learner, such as `QLearning` or `AdvantageUpdating`. Its schedules and
            gains count imagined updates too.
        planning_steps: imagined transitions for each real one.
        model: "learned" counts the outcomes seen, and plans from pairs that have been tried.
            "given" uses the environment itself, and plans from any state and action. So does
            another environment given here, which may be wrong about the real one.
        outcomes: how many outcomes of an action a learned model keeps; by default, all.
    """

    rule: Any = dataclasses.field(default_factory=QLearning)
    planning_steps: int = 5
    model: Any = "learned"
    outcomes: int | None = None
    spaces: Any = dataclasses.field(default=None, kw_only=True, repr=False)

    def validate(self) -> None:
        if not isinstance(self.rule, Learner):
            raise TypeError(f"rule must be a learner, such as QLearning(); got {self.rule!r}")
        if not (isinstance(self.model, Environment) or self.model in ("learned", "given")):
            raise ValueError(
                f'model must be "learned", "given" or an environment; got {self.model!r}'
            )
        whole_number("planning_steps", self.planning_steps)
        require_outcomes(self.outcomes)

    def check(self, env: Environment) -> None:
        self.rule.check(env)
        if not isinstance(self.rule.fed_by(RandomStates(), env), RandomStates):
            raise TypeError(
                "Dyna imagines one transition at a time, with one next state, and "
                f"{self.rule!r} needs more"
            )
        if self.model == "learned":
            require_finite(self, env)
        elif self.model != "given" and _outline(self.model) != _outline(env):
            raise ValueError(
                f"model must have the environment's states and actions, {env.states!r} and "
                f"{env.actions!r}; got {self.model.states!r} and {self.model.actions!r}"
            )

    def prepare(self, env: Environment) -> Self:
        self.check(env)
        return self.replace(
            rule=self.rule.prepare(env),
            model=env if self.model == "given" else self.model,
            outcomes=slots_for(self.outcomes, env) if self.model == "learned" else None,
            spaces=(env.states, env.actions),
        )

    def init(self, key: jax.Array) -> Planning:
        if self.outcomes is None:
            return Planning(self.rule.init(key), None)
        states, actions = (space.size for space in self.spaces)
        model = EstimatedModel.empty(states, actions, self.outcomes)
        tried = jnp.zeros(states * actions + 1, jnp.int32)
        return Planning(self.rule.init(key), Recollection(model, tried, jnp.zeros((), jnp.int32)))

    def update(self, state: Planning, transition: Transition, key: jax.Array) -> Planning:
        weights = self.rule.update(state.weights, transition, key)
        recollection = state.recollection and self._recall(state.recollection, transition)

        def plan(weights: Tree, key: jax.Array) -> Tree:
            model_key, rule_key = jax.random.split(key)
            imagined = self._imagine(recollection, transition, model_key)
            return self.rule.update(weights, imagined, rule_key)

        # The rule has used `key` itself, so that without planning Dyna is the rule, draw for draw.
        planning_key = jax.random.fold_in(key, 2**31 - 1)
        return Planning(repeat(self.planning_steps, plan, weights, planning_key), recollection)

    def _recall(self, recollection: Recollection, transition: Transition) -> Recollection:
        (model, tried, count), x, u = recollection, transition.state, transition.action
        tried = put(tried, count, value=x * self.spaces[1].size + u)
        count += ~model.has_tried(x, u)
        return Recollection(model.observe(transition), tried, count)

    def _imagine(
        self, recollection: Recollection | None, real: Transition, key: jax.Array
    ) -> Transition:
        (states, actions), dtype = self.spaces, real.reward_rate.dtype
        state_key, action_key, step_key = jax.random.split(key, 3)
        if recollection is None:
            x = states.sample(state_key, dtype)
            imagined = self.model.transition(x, actions.sample_in(x, action_key, dtype), step_key)
            return cast_reals(imagined._replace(gamma=real.gamma), dtype)
        pair = take(recollection.tried, below(recollection.size, state_key))
        x = jax.lax.div(pair, jnp.int32(actions.size))
        return recollection.model.imagine(x, pair - x * actions.size, real, step_key)


def _outline(env: Environment) -> list[Any]:
    return [getattr(space, "size", space.shape) for space in (env.states, env.actions)]
