"""What an environment, a function, a learner and a source of experience must provide.

Every method is pure and describes one learner. The engine adds the population.
"""

from advjax.core.protocols.environment import Environment
from advjax.core.protocols.experience import Experience, Exploration
from advjax.core.protocols.function import Function
from advjax.core.protocols.learner import Learner
from advjax.core.protocols.task import Task

__all__ = ["Environment", "Experience", "Exploration", "Function", "Learner", "Task"]
