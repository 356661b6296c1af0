"""The words on a plot: quantities with their units, and the cells of a sweep."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

_UNITS = {
    "dt": "seconds",
    "gamma": "discount over one second",
    "regret": "discounted reward",
    "value_error": "discounted reward",
}


def axis_label(name: str) -> str:
    unit = _UNITS.get(name.rsplit(".", 1)[-1].removeprefix("final_"))
    return name.replace("_", " ") + (f" ({unit})" if unit else "")


def value_labels(axis: Any, digits: int = 6) -> list[str]:
    """Each value of a coordinate. Parts go by their classes' names where that tells them apart."""
    values = axis.to_numpy().ravel().tolist()
    if axis.dtype.kind == "f":
        return [f"{value:.{digits}g}" for value in values]
    names = [re.sub(r"^(\w+)\(.*\)$", r"\1", str(value)) for value in values]
    return [n if names.count(n) == 1 else str(v) for n, v in zip(names, values, strict=True)]


def cell_labels(data: Any, names: Sequence[str]) -> list[str]:
    """A name for each combination of the values of these dimensions, in order."""

    def named(name: str) -> list[str]:
        prefix = "" if data[name].dtype.kind == "U" else f"{name} = "
        unit = " s" if name.rsplit(".", 1)[-1] == "dt" else ""
        return [prefix + label + unit for label in value_labels(data[name])]

    return [", ".join(each) for each in itertools.product(*map(named, names))]
