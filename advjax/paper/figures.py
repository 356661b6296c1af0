"""Figures 3 to 7."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from advjax.envs.lqr import LQR
from advjax.exact.solve import solve
from advjax.paper.cells import Cell, Measurement
from advjax.paper.published import GAMMA, Table
from advjax.paper.tables import Line
from advjax.plot.failures import mark_failures
from advjax.plot.labels import axis_label
from advjax.plot.style import COLOURS, new_figure, save
from advjax.plot.sweeps import draw_levels

_TIME_STEPS = (5, 1, 1e-4)
_X = np.linspace(-1, 1, 101)


def draw_exact_figures(folder: Path) -> None:
    for number, draw in ((3, _trajectories), (4, _q_functions), (5, _advantage_functions)):
        save(draw(), folder / f"figure{number}.png")


def draw_table(table: Table, lines: list[Line], folder: Path) -> None:
    """Figure 6 for the noise levels, or Figure 7 for the time steps."""
    figure, ax = new_figure(size=(7, 4.6), for_file=True)
    x = np.array([line.row.setting for line in lines])
    styles = (("q", "Q-learning", "s--"), ("advantage", "Advantage updating", "o-"))
    failures = []
    for index, (name, title, style) in enumerate(styles):
        colour, cells = COLOURS[1 - index], [line.measured[name] for line in lines]
        levels = [[c.quantile(p) if c else np.nan for c in cells] for p in (0.05, 0.5, 0.95)]
        draw_levels(ax, x, np.array(levels), colour, title, style)
        failures.append((x, _failure_shares(cells), colour))
        printed = [Cell(table, line.row, name).printed or np.nan for line in lines]
        ax.plot(x, printed, "k+", markersize=8, label="As printed in the paper" if index else None)
    if table.axis == "dt":
        number, subject = 7, "time step"
        ax.set(xscale="log", yscale="log", xlabel=axis_label("dt"))
        ax.invert_xaxis()
    else:
        number, subject = 6, "noise"
        ax.set(xlabel="noise level n (each reward gains up to ±n·1e-4)", ylim=(0, None))
    mark_failures(ax, failures)
    ax.set_ylabel("steps to learn\nmedian and 5% to 95%")
    ax.set_title(f"Figure {number}. Steps to learn against {subject}")
    ax.grid(alpha=0.3)
    ax.legend(frameon=False)
    save(figure, folder / f"figure{number}.png")


def _failure_shares(cells: list[Measurement | None]) -> dict[str, np.ndarray]:
    counts = np.array([(c.diverged, c.unfinished, len(c.steps)) if c else (0, 0, 1) for c in cells])
    diverged, never_learned, runs = counts.T
    return {"diverged": diverged / runs, "unfinished": (never_learned - diverged) / runs}


def _trajectories() -> Figure:
    figure, ax = new_figure(for_file=True)
    time = np.linspace(0, 15, 301)
    ax.plot(
        time,
        np.exp(-solve(LQR(0, GAMMA)).k1 * time),
        color=COLOURS[0],
        label="dt = 0 (continuous time)",
    )
    dt, steps = 5, np.arange(4)
    held = (1 - dt * solve(LQR(dt, GAMMA)).k1) ** steps
    ax.plot(dt * steps, held, "o--", color=COLOURS[1], label=f"dt = {dt} s")
    ax.set(xlabel="time (seconds)", ylabel="state x", title="Figure 3. Optimal trajectories")
    ax.grid(alpha=0.3)
    ax.legend(frameon=False)
    return figure


def _q_functions() -> Figure:
    figure, axes = new_figure(3, 3, (11, 8.5), for_file=True, sharey="row", height_ratios=(2, 2, 3))
    for dt, (value, policy, q) in zip(_TIME_STEPS, axes.T, strict=True):
        best = solve(LQR(dt, GAMMA))
        value.plot(_X, best.value(_X), color=COLOURS[0])
        value.set(title=f"dt = {dt:g} s", xlabel="state x", ylabel="V* (discounted reward)")
        policy.plot(_X, best.policy(_X), color=COLOURS[0])
        policy.set(xlabel="state x", ylabel="optimal action π*")
        _surface(q, best.q, best.policy, "Q* (discounted reward)")
    figure.suptitle("Figure 4. As dt shrinks, Q* stops depending on the action")
    return figure


def _advantage_functions() -> Figure:
    figure, axes = new_figure(1, 3, (11, 3.6), for_file=True, sharey=True)
    for dt, ax in zip(_TIME_STEPS, axes, strict=True):
        best = solve(LQR(dt, GAMMA))
        _surface(ax, best.advantage, best.policy, "A* (reward a second)")
        ax.set_title(f"dt = {dt:g} s")
    figure.suptitle("Figure 5. A* shows the policy at every dt")
    return figure


def _surface(ax: Any, function: Any, policy: Any, label: str) -> None:
    shading = ax.contourf(_X, _X, function(_X[None], _X[:, None]), 14)
    ax.figure.colorbar(shading, ax=ax, label=label)
    outline = [withStroke(linewidth=2.5, foreground="white")]
    ax.plot(_X, policy(_X), "k--", linewidth=1, path_effects=outline, label="policy π*")
    ax.set(xlabel="state x", ylabel="action u", yticks=np.linspace(-1, 1, 5))
    ax.legend(loc="upper right", fontsize="small")
