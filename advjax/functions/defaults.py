"""The representation that a learner uses unless it is given one."""

from advjax.core.protocols import Environment, Function
from advjax.functions.quadratic import Quadratic


def default_function(env: Environment) -> Function:
    return Quadratic()
