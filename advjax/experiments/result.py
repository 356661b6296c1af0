"""What `run` returns."""

import dataclasses
import functools
import html
import math
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from advjax.core.arrays import Tree
from advjax.core.checks import unknown
from advjax.core.statistics import half_width
from advjax.experiments.controller import PLOTS, Controller, controller_of
from advjax.experiments.criteria import read_criterion
from advjax.experiments.frames import frame
from advjax.experiments.learned import Learned
from advjax.experiments.selection import cell_numbers, positions, select
from advjax.experiments.summary import summarise
from advjax.experiments.sweep import axis_name
from advjax.experiments.tabulate import Variables, in_sweep_order, taken

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Curves, final metrics, statuses and policies, labelled by the sweep's axes."""

    settings: dict[str, Any]
    """The run's arguments by name, the parts' fields by dotted path."""
    versions: dict[str, str]
    metrics: list[str]
    variables: Variables
    coordinates: Variables
    learned: list[Learned]

    @functools.cached_property
    def data(self) -> "xr.Dataset":
        """The result as labelled arrays. docs/results.md lists them."""
        import xarray as xr

        variables, learners = dict(self.variables), self.settings["learners"]
        dimensions, diverged = variables["status"]
        variables["status"] = dimensions, np.array(["ok", "diverged"]).take(diverged)
        for metric in self.metrics:
            (dimensions, mean), (_, std) = variables[metric], variables[f"{metric}_std"]
            variables[f"{metric}_low"] = dimensions, mean - half_width(std, learners)
            variables[f"{metric}_high"] = dimensions, mean + half_width(std, learners)
        attributes = {
            name: value if type(value) in (int, float, str) else str(value)
            for name, value in self.settings.items()
            if not name.startswith("over.")
        }
        attributes |= {f"{name}_version": version for name, version in self.versions.items()}
        return xr.Dataset(variables, {**self.coordinates, "learner": range(learners)}, attributes)

    @property
    def steps_to_learn(self) -> Any:
        """The first step at which `until` held, or NaN. A float, or a DataArray for a sweep."""
        dimensions, steps = self.variables["steps_to_learn"]
        return self.data["steps_to_learn"] if dimensions else float(steps)

    @property
    def parameters(self) -> Tree:
        """Each learner's final state, with leaves of shape [*swept, learners, ...].

        Where a file was loaded without the user's own code, it is a dict of arrays by path.
        """
        trees = [each.parameters() if each.parts else each.leaves for each in self.learned]
        shapes = [jax.tree.map(lambda leaf: leaf.shape[1:], tree) for tree in trees]
        if any(shape != shapes[0] for shape in shapes):
            raise ValueError("This sweep's learners differ in shape; choose some with result.sel")
        return jax.tree.map(lambda *arrays: self._joined(arrays), *trees)

    def policy(self, states: Any) -> np.ndarray:
        """Greedy actions: [batch, state] -> [*swept, learners, batch, action]."""
        return self._joined([each.act(states, self.settings["dtype"]) for each in self.learned])

    def controller(self, learner: int = 0, where: dict[str, Any] | None = None) -> Controller:
        """One learner's policy, to call, roll out and plot. `where` picks a cell of a sweep."""
        return controller_of(self, learner, where)

    def sel(self, where: Mapping[str, Any] | None = None, **more: Any) -> "Result":
        """Part of a sweep, as a result of its own: `result.sel(dt=0.1, algorithm="QLearning")`.

        Each axis takes a value, a list of them, or a slice.
        """
        outcome = self.data["outcome"]
        at = positions(outcome, {**(where or {}), **more})
        kept = cell_numbers(outcome).isel(at).to_numpy().ravel()
        position = np.full(outcome.size, -1)
        position[kept] = np.arange(len(kept))
        learned = []
        for each in self.learned:
            order = np.argsort(cells := position[each.cells])
            if len(chosen := order[cells[order] >= 0]):
                learned.append(each.only(chosen, cells[chosen]))
        first = min(learned, key=lambda each: each.cells[0])
        variables, coordinates = (taken(table, at) for table in (self.variables, self.coordinates))
        settings = {**first.settings(self.settings), "shape": _sizes(*variables["outcome"])}
        return Result(settings, self.versions, self.metrics, variables, coordinates, learned)

    def to_dataframe(self, per: str = "run") -> "pd.DataFrame":
        """A pandas table with a column for each axis, and a row for each "run" (a cell's repeat),
        "learner" or recorded "step".
        """
        return frame(self.data, self.metrics, per)

    def plot(
        self,
        what: str | None = None,
        *,
        x: str | None = None,
        where: dict[str, Any] | None = None,
        ax: Any = None,
    ) -> "Figure":
        """Draw a metric's learning curves, or "steps_to_learn" or "final_<metric>" against `x`.

        By default, a sweep with a criterion shows its steps to learn, and any other run its first
        metric. `where` selects cells, as `sel` does. For a deep learner, "value", "advantage",
        "policy" and "rollouts" draw the first learner's `controller`.
        """
        from advjax.plot.curves import MOST_CURVES, curves
        from advjax.plot.sweeps import against_axis

        if what in PLOTS and "bellman_error" in self.metrics:
            return self.controller(0, where).plot(what, ax=ax)
        if not self.metrics:
            raise ValueError("This run measured nothing to plot; pass metrics= to run")
        data, until = select(self.data, where), self.settings["until"]
        sizes = [size for name, size in data["outcome"].sizes.items() if name != "repeat"]
        goal = read_criterion(until) if until else None
        if what is None and goal and sizes and x != "step":
            what = "steps_to_learn"
        elif what is None:
            what = goal.metric if goal else self.metrics[0]
            what = f"final_{what}" if math.prod(sizes) > MOST_CURVES else what
        if what == "steps_to_learn" and not goal:
            raise ValueError("Steps to learn need a criterion; pass until= to run")
        choices = [*self.metrics, *(f"final_{name}" for name in self.metrics), "steps_to_learn"]
        if what not in choices:
            raise unknown("thing to plot", what, choices)
        if what in self.metrics and x in (None, "step"):
            return curves(data, what, ax, goal.threshold if goal and goal.metric == what else None)
        x = None if x is None else axis_name(x)
        return against_axis(data, f"final_{what}" if what in self.metrics else what, x, ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything to one file, which `advjax.load` reads."""
        from advjax.experiments.storage import save

        save(self, path)

    def __repr__(self) -> str:
        axes = {name: entry for name, entry in self.coordinates.items() if entry[0]}
        fixed = [f"{name} = {v.item()}" for name, (dims, v) in self.coordinates.items() if not dims]
        summary = summarise(self.settings, self.metrics, self.variables, axes)
        return f"{summary}\nAt {', '.join(fixed)}." if fixed else summary

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def _joined(self, arrays: Any) -> np.ndarray:
        cells = [each.cells for each in self.learned]
        return in_sweep_order(arrays, cells, self.variables["outcome"][1].shape)


def _sizes(dimensions: tuple[str, ...], array: np.ndarray) -> list[list[Any]]:
    return [[name, size] for name, size in zip(dimensions, array.shape, strict=True)]
