"""The representation that a learner uses unless it is given one."""

from advjax.core.protocols import Environment, Function
from advjax.core.spaces import Discrete
from advjax.functions.quadratic import Quadratic
from advjax.functions.table import Table


def default_function(env: Environment) -> Function:
    return Table() if isinstance(env.states, Discrete) else Quadratic()
