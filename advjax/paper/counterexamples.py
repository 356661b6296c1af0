"""Figures 1 and 2: where R-learning and change in value fail, and the other two rules do not."""

from pathlib import Path
from typing import Any

import jax
import numpy as np

from advjax.envs.finite import FiniteMDP
from advjax.exact.finite import average_reward, evaluate_policy
from advjax.exact.solve import solve
from advjax.functions.table import Table
from advjax.learners.advantage_updating import AdvantageUpdating
from advjax.learners.q_learning import QLearning
from advjax.learners.r_learning import RLearning
from advjax.paper import pitfalls
from advjax.paper.pitfalls import pair, problem, replay
from advjax.plot.graph import draw_graph
from advjax.plot.style import COLOURS, new_figure, save

_RECONSTRUCTED = "A reconstruction from the caption; the original drawing is lost."
_ROUNDS = 12
_NUDGE = 0.01
_STYLES = (
    {"color": COLOURS[1], "linewidth": 1.2},
    {"color": COLOURS[5], "linewidth": 2.4},
    {"color": COLOURS[6], "linewidth": 1.2, "linestyle": "--"},
)


def reproduce_counterexamples(folder: Path) -> str:
    """Run both, write figure1.png and figure2.png in `folder`, and say what happened."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    return "\n\n".join([_figure_1(folder), _figure_2(folder)])


def _figure_1(folder: Path) -> str:
    mdp, table = problem(pitfalls.TWO_STATES), Table(pitfalls.STILL_R_VALUES)
    highest = Table(np.max(pitfalls.STILL_R_VALUES, axis=1))  # With A = 0, this is where Q starts.
    learners = {
        "R-learning": RLearning(0.5, 0.5, table),
        "Q-learning": QLearning(0.5, table),
        "advantage updating": AdvantageUpdating(0.5, function=Table(), value_function=highest),
    }
    figure, (diagram, curves) = new_figure(1, 2, (10.5, 4), for_file=True)
    figure.suptitle(f"Figure 1. R-learning never learns that A is better\n{_RECONSTRUCTED}")
    values = {x: "{:g}, {:g}".format(*row) for x, row in enumerate(pitfalls.STILL_R_VALUES)}
    _diagram(diagram, pitfalls.TWO_STATES, values, "Rewards, and the first R values of A and B")

    gaps, histories = {}, {}
    for (name, learner), style in zip(learners.items(), _STYLES, strict=True):
        histories[name], _ = replay(mdp, learner, " ".join(pitfalls.TWO_STATES), 2 * _ROUNDS)
        scores = jax.tree.leaves(histories[name])[0]
        gaps[name] = (scores[..., 0] - scores[..., 1]).min(1)
        curves.plot(gaps[name], label=name, **style)
    curves.set(xlabel="updates, to each action in turn", ylabel="least margin of A over B (reward)")
    curves.legend(frameon=False)
    save(figure, folder / "figure1.png")

    still = histories["R-learning"]
    moved = max(np.ptp(still.values, axis=0).max(), np.ptp(still.rho))
    best, worst = average_reward(mdp), average_reward(mdp, [1, 1])
    return "\n".join(
        [
            f"Figure 1. {_RECONSTRUCTED}",
            f"  Always A has ρ = {best.rho[0] + 0:g} and σ = {_listed(best.sigma)}; "
            f"always B has ρ = {worst.rho[0] + 0:g} and σ = {_listed(worst.sigma)}.",
            f"  In {len(still.rho) - 1} updates, R-learning's values and ρ moved by {moved:g}.",
            *(f"  {name}: A is ahead of B by {gap[-1]:.3g}" for name, gap in gaps.items()),
        ]
    )


def _figure_2(folder: Path) -> str:
    mdp, lines = problem(pitfalls.RING), [f"Figure 2. {_RECONSTRUCTED}"]
    offset = np.random.default_rng(0).uniform(-_NUDGE, _NUDGE, (8, 3))
    figure, (diagram, curves, returns) = new_figure(1, 3, (15, 4.8), for_file=True)
    figure.suptitle(f"Figure 2. Change in value cycles for ever\n{_RECONSTRUCTED}")
    values = {x: f"{value:g}" for x, value in enumerate(pitfalls.PRINTED.values)}
    _diagram(diagram, pitfalls.RING, values, "Rewards, and the first values")

    cycles = {"the caption's order": pitfalls.PRINTED, "an amended order": pitfalls.AMENDED}
    for (order, cycle), marker in zip(cycles.items(), ("o-", "x:"), strict=True):
        exact, nudged = (_distances(mdp, cycle, shift) for shift in (0, offset))
        returns.semilogy(nudged, marker, label=order, **_STYLES[0])
        lines.append(
            f"  In {order}, change in value is within {exact.max():.0e} of its start after each of "
            f"{_ROUNDS} rounds. Moved by {nudged[0]:.2g}, it comes back to within {nudged[-1]:.0e}."
        )
    returns.set(xlabel="rounds of 28 updates", ylabel="distance from the cycle (reward)")
    returns.set_title("Change in value, after a perturbation")
    returns.legend(frameon=False)

    optimum = solve(mdp).values
    for (name, learner), style in zip(pitfalls.PRINTED.learners().items(), _STYLES, strict=True):
        _, policies = replay(mdp, learner, pitfalls.PRINTED.updates, _ROUNDS)
        regret = np.maximum(0, (optimum - evaluate_policy(mdp, policies)) @ mdp.start).round(9)
        curves.plot(regret, label=name, **style)
        lines.append(f"  {name}: the greedy policy's regret ends at {regret[-1]:.3g}")
    curves.set(xlabel="updates, in the caption's order", ylabel="greedy policy's regret (reward)")
    curves.set_title("Three rules, from the same tables")
    curves.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 0.1))
    save(figure, folder / "figure2.png")
    return "\n".join(lines)


def _distances(mdp: FiniteMDP, cycle: pitfalls.Cycle, offset: Any) -> np.ndarray:
    """How far change in value is from the cycle's tables, at the start and after each round."""
    states, _ = replay(mdp, cycle.learners(offset)["change in value"], cycle.updates, _ROUNDS)
    tables = np.dstack([states.value, states.change])[:: len(cycle.updates.split())]
    in_use = np.column_stack([np.ones(8, bool), mdp.model.available])
    return np.abs(tables - cycle.tables())[:, in_use].max(1)


def _diagram(ax: Any, moves: pitfalls.Moves, notes: dict[int, str], title: str) -> None:
    edges = [
        (pair(name)[0], successor - 1, f"{name[-1]}: {reward:g}", pair(name)[1])
        for name, (successor, reward) in moves.items()
    ]
    draw_graph(ax, [f"{x + 1}\n{note}" for x, note in notes.items()], edges)
    ax.set_title(title)


def _listed(numbers: np.ndarray) -> str:
    return "({})".format(", ".join(f"{number + 0:g}" for number in numbers))
