"""Choosing cells of a sweep by their values, as a user would write them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from advjax.core.checks import unknown
from advjax.core.component import brief
from advjax.experiments.sweep import axis_name

if TYPE_CHECKING:
    import xarray as xr

Labelled = TypeVar("Labelled", "xr.Dataset", "xr.DataArray")

_AS_PRINTED = 5e-6  # Summaries and legends show six digits.
_MOST_LISTED = 12


def cell_numbers(outcome: Any) -> Any:
    """An array labelled as `outcome` is, of each cell's position in the flattened sweep."""
    return outcome.copy(data=np.arange(outcome.size).reshape(outcome.shape))


def select(data: Labelled, where: Mapping[str, Any] | None) -> Labelled:
    """Like `data.sel(where)`. It also takes numbers as printed, parts, and their classes' names."""
    return data.isel(positions(data, where))


def positions(data: Any, where: Mapping[str, Any] | None) -> dict[str, Any]:
    """For each dimension that `where` names, one position or an array of them."""
    if not isinstance(where, Mapping | None):
        raise TypeError(f'where must be a dict, such as {{"dt": 0.1}}; got {where!r}')
    axes = [name for name in data.coords if data[name].ndim and name != "learner"]
    kept: dict[str, np.ndarray] = {}
    single = set()
    for written, wanted in (where or {}).items():
        name = axis_name(written)
        if name not in axes:
            raise unknown("axis", written, [a for a in axes if a != "step"])
        (dimension,), found = data[name].dims, _find(name, data[name].to_numpy(), wanted)
        kept[dimension] = found[np.isin(found, kept.get(dimension, found))]
        if not len(kept[dimension]):
            raise ValueError(f"No cell has {where}")
        if not isinstance(wanted, slice) and not np.ndim(wanted):
            single.add(dimension)
    return {d: at.item() if d in single and len(at) == 1 else at for d, at in kept.items()}


def _find(name: str, values: np.ndarray, wanted: Any) -> np.ndarray:
    if isinstance(wanted, slice):
        start, stop = wanted.start, wanted.stop
        if values.dtype.kind not in "iuf":  # Names have no order but their positions.
            start, stop = (e if e is None else _matches(name, values, e)[0] for e in (start, stop))
            values = np.arange(len(values))
        low, high = sorted([-np.inf if start is None else start, np.inf if stop is None else stop])
        return np.flatnonzero((values >= low) & (values <= high))[:: wanted.step]
    found = [at for each in np.ravel(wanted).tolist() for at in _matches(name, values, each)]
    return np.array(list(dict.fromkeys(found)), int)


def _matches(name: str, values: np.ndarray, wanted: Any) -> np.ndarray:
    tests = []
    if values.dtype.kind == "U":
        label = wanted if isinstance(wanted, str) else brief(wanted)
        tests = [values == label, np.char.startswith(values, f"{label}(")]
    elif isinstance(wanted, int | float):
        tests = [values == wanted]
        if values.dtype.kind == "f":
            tests.append(np.isclose(values, wanted, _AS_PRINTED, 0))
    for is_match in tests:
        if is_match.any():
            return np.flatnonzero(is_match)
    listed = [f"{v:g}" if isinstance(v, float) else str(v) for v in values[:_MOST_LISTED].tolist()]
    more = f", and {len(values) - len(listed):,} more" if len(values) > len(listed) else ""
    raise NoSuchCellError(
        f"No cell has {name} = {wanted!r}. Choose from: {', '.join(listed)}{more}"
    )


class NoSuchCellError(KeyError, ValueError):
    """A KeyError, as xarray's is, that prints as a sentence."""

    __str__ = ValueError.__str__
