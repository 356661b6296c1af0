"""Components as JSON and arrays. Reading them back imports nothing and runs no stored code."""

import dataclasses
import hashlib
from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np

from advjax.core.component import Component, assemble, fields, is_built_in
from advjax.core.spaces import Space
from advjax.experiments import paths


class NeedsUserCodeError(LookupError):
    """The stored part was, or held, a user's own class or function."""


def encode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """`value` as JSON. Its arrays are added to `arrays`."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Component | Space):
        kind = "class" if is_built_in(type(value)) else "own class"
        members = {f.name: encode(getattr(value, f.name), arrays) for f in fields(value)}
        return {kind: type(value).__name__, "fields": members}
    if isinstance(value, Mapping):
        return {"dict": {name: encode(item, arrays) for name, item in value.items()}}
    if isinstance(value, list | tuple) and not hasattr(value, "_fields"):
        return [encode(item, arrays) for item in value]
    if hasattr(value, "__array__"):
        arrays[name := f"setting/{len(arrays)}"] = np.asarray(value)
        return {"array": name}
    return {"own": getattr(value, "__name__", type(value).__name__)}


def decode(stored: Any, arrays: Mapping[str, np.ndarray], given: Any = None) -> Any:
    """The value that was encoded. Users' classes and functions come from `given`, its twin."""
    if isinstance(stored, list):
        items = given if isinstance(given, list | tuple) else [None] * len(stored)
        return tuple(decode(item, arrays, twin) for item, twin in zip(stored, items, strict=True))
    if not isinstance(stored, dict):
        return stored
    if "array" in stored:
        return arrays[stored["array"]]
    if "own" in stored or ("own class" in stored and isinstance(given, Space)):
        if given is None:
            raise NeedsUserCodeError(stored["own"])
        return given
    twins = paths.children(given)
    members = stored["dict"] if "dict" in stored else stored["fields"]
    if "own class" in stored and not _has_fields(given, members.keys()):
        raise NeedsUserCodeError(stored["own class"])
    values = {name: decode(item, arrays, twins.get(name)) for name, item in members.items()}
    if "dict" in stored:
        return values
    cls = type(given) if "own class" in stored else _built_in_classes().get(stored["class"])
    if cls is None:
        raise ValueError(f"The file holds a {stored['class']}, which this advjax lacks; upgrade")
    if issubclass(cls, Space):
        return cls(**values)
    # A field that was added since the file was written takes its default.
    added = {f.name: _default(f) for f in fields(cls) if f.name not in values}
    return assemble(cls, (added | values).items())


def describe(root: Any) -> dict[str, Any]:
    """Every field below `root` by its dotted path, in short JSON that tells settings apart."""
    described = {}
    for path, value in paths.walk(root):
        if isinstance(value, Component):
            described[".".join(path)] = type(value).__name__
        elif value is not None and not isinstance(value, Mapping):
            described[".".join(path)] = _short(value)
    return described


def uses_own_code(root: Any) -> bool:
    return any(
        not is_built_in(type(value)) if isinstance(value, Component | Space) else callable(value)
        for _, value in paths.walk(root)
    )


def _has_fields(given: Any, names: Set[str]) -> bool:
    """Whether a user's part has just these fields, and any that its built-in base has gained."""
    if not isinstance(given, Component):
        return False
    bases = [c for c in type(given).__mro__ if is_built_in(c) and dataclasses.is_dataclass(c)]
    inherited = {field.name for base in bases for field in fields(base)}
    has = {field.name for field in fields(given)}
    return has - inherited <= names <= has


def _default(field: dataclasses.Field[Any]) -> Any:
    return (
        field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
    )


def _short(value: Any) -> Any:
    if hasattr(value, "__array__") or isinstance(value, range):
        array = np.ascontiguousarray(value)
        if array.size <= 64:
            return np.asarray(value).tolist()
        return f"array{array.shape} {hashlib.sha256(array.tobytes()).hexdigest()[:16]}"
    if isinstance(value, list | tuple):
        return list(map(_short, value))
    if isinstance(value, bool | int | float | str | None):
        return value
    is_plain = isinstance(value, Component | Space)
    return repr(value) if is_plain else "function" if callable(value) else type(value).__name__


def _built_in_classes() -> dict[str, Any]:
    def family(cls: Any) -> Iterator[type]:
        for child in cls.__subclasses__():
            yield child
            yield from family(child)

    return {
        cls.__name__: cls for base in (Component, Space) for cls in family(base) if is_built_in(cls)
    }
