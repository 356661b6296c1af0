"""Populations of reinforcement learners at any time step, down to continuous time."""

from advjax.core.batch import Batch
from advjax.core.choices import Choices
from advjax.core.component import Component
from advjax.core.protocols import Environment, Experience, Exploration, Function, Learner
from advjax.core.rates import RobbinsMonro
from advjax.core.spaces import Box, Discrete
from advjax.core.time import discount, observed_advantage
from advjax.core.transition import Transition
from advjax.core.version import __version__
from advjax.envs.action_increments import ActionIncrements
from advjax.envs.cart_pole import CartPole
from advjax.envs.finite import FiniteMDP
from advjax.envs.gymnax import Gymnax
from advjax.envs.linear_quadratic import LinearQuadratic
from advjax.envs.lqr import LQR
from advjax.envs.mountain_car import MountainCar
from advjax.envs.pendulum import Pendulum
from advjax.envs.plant import Plant
from advjax.exact.finite import average_reward, evaluate_policy, value_iteration
from advjax.exact.solve import solve
from advjax.experience.batches import Batches
from advjax.experience.exploration import Boltzmann, EpsilonGreedy
from advjax.experience.filters import CausalFilter, NonCausalFilter
from advjax.experience.likely_states import LikelyStates
from advjax.experience.logged import Logged
from advjax.experience.near_greedy import NearGreedy
from advjax.experience.ornstein_uhlenbeck import OrnsteinUhlenbeck
from advjax.experience.random_states import RandomStates
from advjax.experience.replay import Replay
from advjax.experience.trajectories import Trajectories
from advjax.experiments.criteria import above, below
from advjax.experiments.experiment import Experiment
from advjax.experiments.grids import plot_grid
from advjax.experiments.interruption import Interrupted, partial_result
from advjax.experiments.result import Result
from advjax.experiments.run import run
from advjax.experiments.storage import load
from advjax.experiments.tune import Tuning, tune
from advjax.functions.basis import Basis
from advjax.functions.cmac import CMAC
from advjax.functions.external_model import ExternalModel
from advjax.functions.features import Features
from advjax.functions.kd_tree import KDTree
from advjax.functions.linear import Linear
from advjax.functions.mlp import MLP
from advjax.functions.polynomial import Polynomial
from advjax.functions.prototypes import NearestNeighbours, RadialBasis
from advjax.functions.quadratic import Quadratic
from advjax.functions.search import Search
from advjax.functions.table import Table
from advjax.functions.wire_fitting import WireFitting
from advjax.learners.actor_critic import ActorCritic
from advjax.learners.advantage_learning import AdvantageLearning
from advjax.learners.advantage_updating import AdvantageUpdating
from advjax.learners.certainty_equivalence import CertaintyEquivalence
from advjax.learners.change_in_value import ChangeInValue
from advjax.learners.deep_advantage_updating import DeepAdvantageUpdating
from advjax.learners.deep_q_learning import DeepQLearning
from advjax.learners.dyna import Dyna
from advjax.learners.least_squares_advantage import LeastSquaresAdvantage
from advjax.learners.q_learning import QLearning
from advjax.learners.r_learning import RLearning
from advjax.learners.residual_gradient import ResidualGradient

__all__ = [
    "CMAC",
    "LQR",
    "MLP",
    "ActionIncrements",
    "ActorCritic",
    "AdvantageLearning",
    "AdvantageUpdating",
    "Basis",
    "Batch",
    "Batches",
    "Boltzmann",
    "Box",
    "CartPole",
    "CausalFilter",
    "CertaintyEquivalence",
    "ChangeInValue",
    "Choices",
    "Component",
    "DeepAdvantageUpdating",
    "DeepQLearning",
    "Discrete",
    "Dyna",
    "Environment",
    "EpsilonGreedy",
    "Experience",
    "Experiment",
    "Exploration",
    "ExternalModel",
    "Features",
    "FiniteMDP",
    "Function",
    "Gymnax",
    "Interrupted",
    "KDTree",
    "Learner",
    "LeastSquaresAdvantage",
    "LikelyStates",
    "Linear",
    "LinearQuadratic",
    "Logged",
    "MountainCar",
    "NearGreedy",
    "NearestNeighbours",
    "NonCausalFilter",
    "OrnsteinUhlenbeck",
    "Pendulum",
    "Plant",
    "Polynomial",
    "QLearning",
    "Quadratic",
    "RLearning",
    "RadialBasis",
    "RandomStates",
    "Replay",
    "ResidualGradient",
    "Result",
    "RobbinsMonro",
    "Search",
    "Table",
    "Trajectories",
    "Transition",
    "Tuning",
    "WireFitting",
    "__version__",
    "above",
    "average_reward",
    "below",
    "discount",
    "evaluate_policy",
    "load",
    "observed_advantage",
    "partial_result",
    "plot_grid",
    "run",
    "solve",
    "tune",
    "value_iteration",
]
