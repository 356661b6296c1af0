"""Turns `over=` into cells, and groups the cells that can be stepped together."""

import itertools
import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from advjax.core.checks import unknown
from advjax.core.component import Component, brief, is_built_in
from advjax.experiments import paths
from advjax.experiments.experiment import Experiment
from advjax.experiments.paths import Path
from advjax.experiments.profiles import complete

_DEFAULTED = ("exploration", "experience")


Part = TypeVar("Part")
OneOrSeveral: TypeAlias = Part | Sequence[Part] | Mapping[str, Part]


def are_several(parts: Any) -> bool:
    return isinstance(parts, list | tuple | Mapping)


def axis_name(name: str) -> str:
    """Results already have a dimension called "learner": the members of the population."""
    return "algorithm" if name == "learner" else name


class Variant(NamedTuple):
    """Cells that differ only in real numbers."""

    experiment: Experiment
    """That of the first cell."""
    cells: np.ndarray
    """Their positions in the flattened sweep."""
    swept: dict[Path, np.ndarray]
    repeat: np.ndarray

    def only(self, chosen: np.ndarray) -> "Variant":
        swept = {path: values[chosen] for path, values in self.swept.items()}
        first = paths.changed(self.experiment, {path: values[0] for path, values in swept.items()})
        return Variant(first, self.cells[chosen], swept, self.repeat[chosen])


class Sweep:
    """The cells of `over`, in a grid. Paired names share one dimension, named after the first."""

    def __init__(
        self, over: Any, paired: bool | Sequence[str], repeats: int | None, **parts: Any
    ) -> None:
        """A list or dict in place of one of `parts` is an axis too."""
        if not isinstance(over, Mapping | None):
            raise TypeError(f'over must be a dict, such as {{"dt": [1, 0.1]}}; got {over!r}')
        if "seed" in (over or {}):
            raise ValueError("seed is not an axis; repeats=n runs each cell with n sets of draws")
        several = {name: p for name, p in parts.items() if are_several(p)}
        for name in several.keys() & (over or {}):
            raise ValueError(f"{name} is a list and is also in over; give its values once")
        over = {**several, **(over or {})}
        self._names = {name: [*map(str, v)] for name, v in over.items() if _are_named_parts(v)}
        self.values = {name: _listed(name, values) for name, values in over.items()}
        together = _paired_names(paired, self.values)
        self._dimension = {
            name: axis_name(together[0] if name in together else name) for name in self.values
        }
        self.sizes = {self._dimension[name]: len(values) for name, values in self.values.items()}
        self._repeats = repeats
        if repeats is not None:
            if "repeat" in self.sizes:
                raise ValueError(
                    "'repeat' is the dimension of repeats=; use the field's dotted name"
                )
            self.sizes["repeat"] = repeats
        self.cells = math.prod(self.sizes.values())

    def coordinates(self) -> dict[str, tuple[tuple[str], np.ndarray]]:
        labelled = {
            axis_name(name): ((self._dimension[name],), _labels(self._names.get(name, values)))
            for name, values in self.values.items()
        }
        if self._repeats is not None:
            labelled["repeat"] = ("repeat",), np.arange(self._repeats)
        return labelled

    def variants(self, parts: dict[str, Any]) -> list[Variant]:
        """Every cell, validated. `parts` are the arguments of `Experiment`."""
        position = dict(
            zip(self.sizes, np.indices([*self.sizes.values()], sparse=True), strict=True)
        )
        shape = tuple(self.sizes.values())

        def index(dimension: str) -> np.ndarray:
            return np.broadcast_to(position[dimension], shape).ravel()

        indices = {name: index(self._dimension[name]) for name in self.values}
        repeat = np.zeros(self.cells, int) if self._repeats is None else index("repeat")
        variants = []
        # Parts come first: which fields there are depends on them.
        objects = [name for name, values in self.values.items() if not _are_numbers(values)]
        for cells in self._groups(np.arange(self.cells), objects, indices):
            picks = {name: self.values[name][indices[name][cells[0]]] for name in objects}
            given = parts | {name: picks.pop(name) for name in parts if name in picks}
            base = complete(given)
            for name in sorted(picks, key=lambda name: name.count(".")):
                base = paths.changed(base, {paths.find(base, name): picks[name]}, validate=False)
            where = {name: paths.find(base, name) for name in self.values}
            _refuse_twins(where)

            def build(cell: int, base: Any = base, where: Any = where) -> dict[str, Any]:
                names = [name for name in self.values if name not in parts]
                chosen = {where[n]: self.values[n][indices[n][cell]] for n in names}
                return paths.changed(base, chosen)

            first = Experiment(**build(cells[0]))
            data = [n for n in self.values if n not in objects and _is_data(first, where[n])]
            static = [name for name in self.values if name not in data]
            # Cells that share a compiled job share its defaults. Others get their own, as if alone.
            has_own_env = all(where[name][0] != "env" for name in data)
            reached = {path[0] for path in where.values()}
            afresh: Any = {n: None for n in _DEFAULTED if given[n] is None and n not in reached}
            for group in self._groups(cells, static, indices):
                experiment = first
                if set(static) - set(parts):
                    experiment = Experiment(**build(group[0]) | (afresh if has_own_env else {}))
                swept = {
                    where[n]: np.asarray(self.values[n], float)[indices[n][group]] for n in data
                }
                _validate(experiment, swept)
                variants.append(Variant(experiment, group, swept, repeat[group]))
        return variants

    def _groups(
        self, cells: np.ndarray, names: Sequence[str], indices: dict[str, np.ndarray]
    ) -> Iterable[np.ndarray]:
        """`cells`, grouped by their values for `names`."""
        if not names:
            return [cells]
        firsts = [_first_equal(self.values[name])[indices[name][cells]] for name in names]
        _, group, counts = np.unique(firsts, axis=1, return_inverse=True, return_counts=True)
        return np.split(cells[np.argsort(group, kind="stable")], np.cumsum(counts)[:-1])


def _are_named_parts(values: Any) -> bool:
    """Any other dict is one value, such as a plant's `params`."""
    is_dict = isinstance(values, Mapping)
    return is_dict and all(isinstance(value, Component) for value in values.values())


def _listed(name: str, values: Any) -> Any:
    if _are_named_parts(values):
        values = list(values.values())
    elif hasattr(values, "__array__"):
        values = np.atleast_1d(np.asarray(values))
    elif isinstance(values, set | frozenset):
        values = sorted(values)
    elif isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        values = [values]
    elif not isinstance(values, range):
        values = [v.item() if getattr(v, "shape", None) == () else v for v in values]
    if not len(values):
        raise ValueError(f"over[{name!r}] is empty; give it at least one value")
    return values


def _paired_names(paired: bool | Sequence[str], values: dict[str, Any]) -> list[str]:
    if isinstance(paired, str):
        raise TypeError(f"paired must be True, False or a list of names; got {paired!r}")
    names = list(values if paired is True else paired or ())
    for name in names:
        if name not in values:
            raise unknown("name in paired", name, values)
    lengths = {name: len(values[name]) for name in names}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"Paired lists must have one length; got {lengths}")
    return names


def _are_numbers(values: Any) -> bool:
    if isinstance(values, np.ndarray) and values.dtype != object:
        return values.ndim == 1 and values.dtype.kind in "iuf"
    return all(isinstance(v, numbers.Real) and not isinstance(v, bool) for v in values)


def _labels(values: Any) -> np.ndarray:
    if _are_numbers(values) or all(isinstance(value, str | bool | np.bool_) for value in values):
        return np.array(values)
    labels = [brief(value) for value in values]
    is_unique = len(set(labels)) == len(labels)
    return np.array(labels if is_unique else [f"{i}: {label}" for i, label in enumerate(labels)])


def _first_equal(values: Any) -> np.ndarray:
    """For each value, the position of the first that is the same."""
    seen: dict[Any, int] = {}
    keys = values if _are_numbers(values) else map(id, list(values))
    return np.array([seen.setdefault(key, position) for position, key in enumerate(keys)])


def _refuse_twins(where: dict[str, Path]) -> None:
    for one, other in itertools.combinations(where, 2):
        if where[one] == where[other]:
            raise ValueError(f"over names one field twice, as {one!r} and {other!r}")


def _is_data(root: Any, path: Path) -> bool:
    """Whether one compiled job can hold many values of this field."""
    owners = [paths.get(root, path[:depth]) for depth in range(len(path))]
    # A part may turn the number into something else: a size, or a matrix.
    is_real = isinstance(paths.get(root, path), float)
    return is_real and all(getattr(owner, "sweeps_in_trace", True) for owner in owners)


def _validate(experiment: Experiment, swept: dict[Path, np.ndarray]) -> None:
    """Check every cell: advjax's parts all at once, and users' one distinct cell at a time."""
    everything = paths.changed(experiment, swept, validate=False)
    for prefix in sorted({path[:depth] for path in swept for depth in range(len(path))})[::-1]:
        part = paths.get(everything, prefix)
        if not isinstance(part, Component):
            continue
        pair_checks = [type(experiment.learner).check, type(experiment.experience).check]
        checks = [type(part).validate, type(part).__post_init__]
        if all(map(is_built_in, checks if prefix else pair_checks)):
            part.validate()
            continue
        own = {path[len(prefix) :]: v for path, v in swept.items() if path[: len(prefix)] == prefix}
        for row in np.unique(np.column_stack([*own.values()]), axis=0):
            paths.changed(paths.get(experiment, prefix), dict(zip(own, row, strict=True)))
