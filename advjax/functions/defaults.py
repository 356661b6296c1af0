"""Reading a learner's `function` and `value_function`, and filling in those that it lacks."""

from typing import Any

from advjax.core.protocols import Environment, Function, Learner
from advjax.core.spaces import Discrete
from advjax.functions.quadratic import Quadratic
from advjax.functions.table import Table


def default_function(env: Environment) -> Function:
    return Table() if isinstance(env.states, Discrete) else Quadratic()


def prepare_pair(learner: Any, env: Environment) -> dict[str, Any]:
    """The learner's A and V for `env`, by field. V is of A's kind unless it was given."""
    function = learner.function or default_function(env)
    return {
        "function": function.adapt(env).prepare(env.states, env.actions),
        "value_function": (learner.value_function or function).adapt(env).prepare(env.states),
    }


def require_functions(learner: Learner, kind: type[Function] = Function) -> None:
    """Raise unless the representations that `learner` was given are instances of `kind`."""
    for name in ("function", "value_function"):
        given = vars(learner).get(name)
        if isinstance(given, type) and issubclass(given, kind):
            raise TypeError(f"{name} must be an instance: write {given.__name__}()")
        if not (given is None or isinstance(given, kind)):
            raise TypeError(f"{name} must be an advjax.{kind.__name__}; got {given!r}")
