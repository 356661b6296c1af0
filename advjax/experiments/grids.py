"""Drawing a finite MDP whose states form a grid."""

from typing import TYPE_CHECKING, Any

import numpy as np

from advjax.envs.finite import FiniteMDP
from advjax.exact.finite.evaluation import evaluate_policy, read_policy
from advjax.exact.finite.optimum import optimum_of
from advjax.exact.finite.solution import FiniteSolution
from advjax.exact.solve import solve
from advjax.experiments.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_grid(
    mdp: FiniteMDP, values: Any = None, policy: Any = None, *, ax: Any = None
) -> "Figure":
    """Draw values as colours and a policy as arrows. With neither, draw the optimum.

    Args:
        mdp: one from `from_grid`, FrozenLake or CliffWalking.
        values: one for each state. By default, the exact values of `policy`. What `solve` or
            `run` returned will also do, and gives the policy too.
        policy: actions [..., state], or probabilities [..., state, action]. For a population,
            an arrow's length is the share of learners that take it, and values are their mean.
    """
    from advjax.plot.grid import draw_grid

    if getattr(mdp, "layout", None) is None:
        raise ValueError(
            f"plot_grid needs an MDP from a grid, such as from_grid makes; got {mdp!r}"
        )
    shape = states, _ = mdp.model.available.shape
    if isinstance(values, Result):
        values, policy = None, values
    if isinstance(policy, Result):
        policy = _policies(policy, states)
    if values is None and policy is None:
        values = solve(mdp)
    if isinstance(values, FiniteSolution):
        values, policy = values.values, values.policy if policy is None else policy
    values = np.asarray(evaluate_policy(mdp, policy) if values is None else values, float)
    rows = str(mdp.layout).splitlines()
    if values.shape[-1:] != (states,) and values.shape != (len(rows), len(rows[0])):
        raise ValueError(f"values must have shape [..., {states}]; got {list(values.shape)}")
    shares = None if policy is None else read_policy(mdp, policy).reshape(-1, *shape).mean(0)
    # No action is ever taken where every outcome is an end for nothing, or over a cliff.
    model = mdp.model
    is_live = np.logical_or.reduceat(
        ~model.ends | (model.rewards != 0), model.outcomes.offsets[:-1]
    )
    is_never_entered = (optimum_of(mdp).weights == 0) & np.isin([*"".join(rows)], [*"GH"])
    is_blank = ~is_live.reshape(shape).any(1) | is_never_entered
    values = np.where(is_blank, np.nan, values.reshape(-1, states).mean(0))
    return draw_grid(rows, values, shares, mdp.arrows, ax)


def _policies(result: Result, states: int) -> np.ndarray:
    for name, size in result.data["outcome"].sizes.items():
        if name != "repeat" and size > 1:
            example = {name: result.data[name].to_numpy()[0].item()}
            raise ValueError(f"Choose one cell of the sweep, as in result.sel({example})")
    return result.policy(range(states))
