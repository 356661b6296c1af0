"""What `run` returns."""

import dataclasses
import functools
import html
import os
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from advjax.core.arrays import Tree
from advjax.core.checks import unknown
from advjax.core.statistics import half_width
from advjax.experiments.controller import PLOTS, Controller, controller_of
from advjax.experiments.learned import Learned
from advjax.experiments.summary import summarise
from advjax.experiments.tabulate import Variables, in_sweep_order

if TYPE_CHECKING:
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
            raise ValueError("This sweep's learners differ in shape; see result.learned for each")
        return jax.tree.map(lambda *arrays: self._joined(arrays), *trees)

    def policy(self, states: Any) -> np.ndarray:
        """Greedy actions: [batch, state] -> [*swept, learners, batch, action]."""
        return self._joined([each.act(states, self.settings["dtype"]) for each in self.learned])

    def controller(self, learner: int = 0, where: dict[str, Any] | None = None) -> Controller:
        """One learner's policy, to call, roll out and plot. `where` picks a cell of a sweep."""
        return controller_of(self, learner, where)

    def plot(
        self,
        what: str | None = None,
        *,
        x: str | None = None,
        where: dict[str, Any] | None = None,
        ax: Any = None,
    ) -> "Figure":
        """Draw a metric's learning curves, or "steps_to_learn" against the axis `x`.

        By default, a sweep with a criterion shows its steps to learn, and any other run the curves
        of its first metric. `where` selects cells, as `data.sel` does. For a deep learner, "value",
        "advantage", "policy" and "rollouts" draw the first learner's `controller`.
        """
        from advjax.plot.curves import curves
        from advjax.plot.steps import steps_to_learn

        if what in PLOTS and "bellman_error" in self.metrics:
            return self.controller(0, where).plot(what, ax=ax)
        data = self.data.sel(where)
        is_sweep = set(data["outcome"].dims) - {"repeat"}
        choices = [*self.metrics, *["steps_to_learn"] * bool(self.settings["until"])]
        if not choices:
            raise ValueError("This run measured nothing to plot; pass metrics= to run")
        what = what or choices[-1 if is_sweep and self.settings["until"] else 0]
        if what not in choices:
            raise unknown("thing to plot", what, choices)
        return steps_to_learn(data, x, ax) if what == "steps_to_learn" else curves(data, what, ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything to one file, which `advjax.load` reads."""
        from advjax.experiments.storage import save

        save(self, path)

    def __repr__(self) -> str:
        return summarise(self.settings, self.metrics, self.variables, self.coordinates)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def _joined(self, arrays: Any) -> np.ndarray:
        cells = [each.cells for each in self.learned]
        return in_sweep_order(arrays, cells, self.variables["outcome"][1].shape)
