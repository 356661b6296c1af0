"""Populations of reinforcement learners at any time step, down to continuous time."""

from advjax.core.component import Component
from advjax.core.protocols import Environment, Experience, Exploration, Function, Learner
from advjax.core.spaces import Box, Discrete
from advjax.core.time import discount, observed_advantage
from advjax.core.transition import Transition
from advjax.core.version import __version__
from advjax.envs.linear_quadratic import LinearQuadratic
from advjax.envs.lqr import LQR
from advjax.exact.solve import solve
from advjax.experience.exploration import EpsilonGreedy
from advjax.experience.near_greedy import NearGreedy
from advjax.experience.random_states import RandomStates
from advjax.experience.trajectories import Trajectories
from advjax.experiments.criteria import above, below
from advjax.experiments.experiment import Experiment
from advjax.experiments.interruption import Interrupted, partial_result
from advjax.experiments.result import Result
from advjax.experiments.run import run
from advjax.experiments.storage import load
from advjax.experiments.tune import Tuning, tune
from advjax.functions.linear import Linear
from advjax.functions.quadratic import Quadratic
from advjax.learners.advantage_updating import AdvantageUpdating
from advjax.learners.least_squares_advantage import LeastSquaresAdvantage
from advjax.learners.q_learning import QLearning

__all__ = [
    "LQR",
    "AdvantageUpdating",
    "Box",
    "Component",
    "Discrete",
    "Environment",
    "EpsilonGreedy",
    "Experience",
    "Experiment",
    "Exploration",
    "Function",
    "Interrupted",
    "Learner",
    "LeastSquaresAdvantage",
    "Linear",
    "LinearQuadratic",
    "NearGreedy",
    "QLearning",
    "Quadratic",
    "RandomStates",
    "Result",
    "Trajectories",
    "Transition",
    "Tuning",
    "__version__",
    "above",
    "below",
    "discount",
    "load",
    "observed_advantage",
    "partial_result",
    "run",
    "solve",
    "tune",
]
