"""Lets any rule's rates change, by keeping the counts that they depend on."""

from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp

from advjax.core import lookup
from advjax.core.arrays import Real, Tree
from advjax.core.component import assemble
from advjax.core.protocols import Environment, Learner
from advjax.core.rates import Scaled, counts_visits, varies
from advjax.core.spaces import Discrete
from advjax.core.transition import Transition
from advjax.learners.wrapper import Wrapper


class Counted(NamedTuple):
    weights: Tree
    """The rule's own state."""
    steps: jax.Array
    visits: jax.Array | None
    """Updates of each state and action, if a gain needs them."""


def with_schedules(
    rule: Learner, env: Environment, **counted_by: Literal["pair", "state", "step"]
) -> Learner:
    """`rule`, wrapped if one of its rates changes. Each keyword names a rate, and what it moves."""
    changing = {name: by for name, by in counted_by.items() if varies(getattr(rule, name))}
    if not changing:
        return rule
    gains = [n for n, by in changing.items() if by != "step" and counts_visits(getattr(rule, n))]
    if gains and not all(isinstance(space, Discrete) for space in (env.states, env.actions)):
        raise TypeError(
            f"{gains[0]}=RobbinsMonro() counts visits, so it needs Discrete states and actions; "
            f"got {env.states!r} and {env.actions!r}. An optax schedule works anywhere."
        )
    shape = (env.states.size, env.actions.size) if gains else None
    return Scheduled(rule, _Counts(tuple(changing.items()), shape))


@jax.tree_util.register_static
class _Counts(NamedTuple):
    rates: tuple[tuple[str, str], ...]
    visits_shape: tuple[int, int] | None


class Scheduled(Wrapper):
    """A prepared rule, whose changing rates are replaced by their values at every update."""

    counts: _Counts

    def init(self, key: jax.Array) -> Counted:
        shape = self.counts.visits_shape
        visits = None if shape is None else jnp.zeros(shape, int)
        return Counted(self.rule.init(key), jnp.zeros((), int), visits)

    def update(self, state: Counted, transition: Transition, key: jax.Array) -> Counted:
        (weights, steps, visits), x, u = state, transition.state, transition.action
        dtype = jnp.result_type(transition.reward_rate, float)

        def value(rate: Any, by: str) -> Real:
            if isinstance(rate, Scaled):
                return value(rate.rate, by) * rate.factor
            if callable(rate):
                return jnp.asarray(rate(steps), dtype)
            if by == "step":
                return rate.after(steps.astype(dtype), transition)
            count = lookup.take(visits, x, u) if by == "pair" else lookup.take(visits, x).sum()
            return rate.after(count.astype(dtype), transition)

        rates = {name: value(getattr(self.rule, name), by) for name, by in self.counts.rates}
        rule = assemble(type(self.rule), (vars(self.rule) | rates).items())
        if visits is not None:
            visits = lookup.add(visits, x, u, amount=1)
        return Counted(rule.update(weights, transition, key), steps + 1, visits)
