"""Exact answers for finite MDPs. They are worked out on the host, in float64."""

from advjax.exact.finite.average import AverageReward, average_reward
from advjax.exact.finite.evaluation import evaluate_policy
from advjax.exact.finite.iteration import value_iteration
from advjax.exact.finite.solution import FiniteSolution

__all__ = [
    "AverageReward",
    "FiniteSolution",
    "average_reward",
    "evaluate_policy",
    "value_iteration",
]
