"""A result as a pandas table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from advjax.core.checks import unknown

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_ROWS = ("run", "learner", "step")


def frame(data: "xr.Dataset", metrics: Sequence[str], per: str) -> "pd.DataFrame":
    if per not in _ROWS:
        raise unknown("kind of row", per, _ROWS)
    cells, finals = list(data["outcome"].dims), [f"final_{metric}" for metric in metrics]
    if per == "run":
        table = data[["outcome", "steps_to_learn", "steps_run", "diverged"]]
        table = table.assign({name: data[name].mean("learner", skipna=False) for name in finals})
    elif per == "learner":
        table = data[["status", *finals]]
    else:
        curves = [metric + end for metric in metrics for end in ("", "_std", "_low", "_high")]
        table = data[["outcome", *curves]].assign_coords(step=data["step"])
        table["has_run"] = data["step"] <= data["steps_run"]
    if per == "run":  # A run that is no sweep has no dimension, and pandas needs one.
        table, order = table.expand_dims("_row"), [*cells, "_row"]
    else:
        order = [*cells, per]
    rows = table.to_dataframe(order).reset_index()
    if per == "step":
        rows = rows[rows["has_run"]].reset_index(drop=True)
    keys = [name for name in table.coords if name != per] + [per] * (per != "run")
    return rows[[*keys, *(name for name in table.data_vars if name != "has_run")]]
