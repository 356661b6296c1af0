"""The base of environments, learners and their parts: frozen dataclasses that are pytrees."""

import contextlib
import dataclasses
import functools
import inspect
import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import jax
import numpy as np

from advjax.core.arrays import is_traced
from advjax.core.checks import unknown, whole_number

C = TypeVar("C", bound="Component")


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
class Component:
    """Subclass this, and list the fields as in a dataclass.

    Numbers are data: they are pytree leaves, so `grad` reaches them and sweeping them never
    recompiles. A field annotated `int`, `bool` or `str`, or one that holds a function or a string,
    is static: each of its values compiles once.
    """

    sweeps_in_trace: ClassVar[bool] = True
    """False if the host must work something out afresh when one of the numbers changes."""

    def __init_subclass__(cls) -> None:
        has_own_init = "__init__" in vars(cls)
        dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)
        if not has_own_init:
            cls.__init__ = _naming_unknown_arguments(cls.__init__)  # type: ignore[method-assign]
        jax.tree_util.register_pytree_with_keys(
            cls,
            _flatten,
            lambda layout, data: assemble(cls, [*zip(layout[0], data, strict=True), *layout[1]]),
        )

    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(self, field.name, tidy(field, getattr(self, field.name)))
        # A user's checks may branch on numbers, and a traced value has none.
        if is_built_in(type(self).validate) or not is_traced(self):
            self.validate()

    def validate(self) -> None:
        """Raise on bad values. advjax's own parts accept an array of cells in place of a number."""

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        names = [field.name for field in fields(self)]
        for name in changes.keys() - names:
            raise unknown(f"field of {type(self).__name__}", name, names)
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]

    def __repr__(self) -> str:
        shown = (
            f"{field.name}={brief(value)}"
            for field in fields(self)
            if field.repr and (value := getattr(self, field.name)) is not None
            if not (is_static(field, value) and value == field.default)
        )
        return f"{type(self).__name__}({', '.join(shown)})"


def fields(component: Any) -> tuple[dataclasses.Field[Any], ...]:
    return dataclasses.fields(component)


def assemble(cls: type[C], values: Iterable[tuple[str, Any]]) -> C:
    """Build without `__init__`: JAX fills components with gradients, which need not be valid."""
    component = object.__new__(cls)
    vars(component).update(values)
    return component


def is_built_in(thing: Any) -> bool:
    """Whether a class or function is advjax's own."""
    return str(getattr(thing, "__module__", "")).startswith("advjax.")


def is_static(field: dataclasses.Field[Any], value: Any) -> bool:
    is_function = callable(value) and not isinstance(value, Component)
    return is_function or isinstance(value, str) or _annotation(field) in ("int", "bool", "str")


def tidy(field: dataclasses.Field[Any], value: Any) -> Any:
    """Bring a value to one form, so that 1, 1.0 and `np.float32(1)` compile the same code."""
    if is_traced(value) or value is None:
        return value
    if _annotation(field) == "int":
        return whole_number(field.name, value, least=-(2**53))
    if _annotation(field) == "bool" and not isinstance(value, numbers.Integral | np.bool_):
        raise TypeError(f"{field.name} must be True or False; got {value!r}")
    if is_static(field, value):
        return value
    value = _as_floats(value)
    if _annotation(field) in ("float", "Real") and np.ndim(value):
        raise TypeError(
            f"{field.name} must be one number; got {brief(value)}. "
            f'To try several, pass over={{"{field.name}": [...]}} to run.'
        )
    return value


def _naming_unknown_arguments(init: Callable[..., None]) -> Callable[..., None]:
    _, *known = inspect.signature(init).parameters

    @functools.wraps(init)
    def checked(self: Component, *values: Any, **named: Any) -> None:
        for name in named.keys() - known:
            raise TypeError(*unknown(f"argument of {type(self).__name__}", name, known).args)
        init(self, *values, **named)

    return checked


def _as_floats(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _as_floats(item) for name, item in value.items()}
    if isinstance(value, list):
        with contextlib.suppress(TypeError, ValueError):  # `validate` says what else is wrong.
            return np.asarray(value, float)
    if isinstance(value, np.ndarray | jax.Array) and value.ndim == 0:
        value = value.item()
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    return float(value) if is_number else value


def _annotation(field: dataclasses.Field[Any]) -> str:
    name = field.type.__name__ if isinstance(field.type, type) else str(field.type)
    return name.removesuffix(" | None")


def _flatten(component: Component) -> tuple[list[tuple[Any, Any]], Any]:
    data: dict[str, Any] = {}
    static: dict[str, Any] = {}
    for field in fields(component):
        value = getattr(component, field.name)
        (static if is_static(field, value) else data)[field.name] = value
    children = [(jax.tree_util.GetAttrKey(name), value) for name, value in data.items()]
    return children, (tuple(data), tuple(static.items()))


def brief(value: Any) -> str:
    if isinstance(value, np.ndarray | jax.Array) and not is_traced(value):
        return str(value.tolist()) if value.size <= 16 else f"<array of shape {value.shape}>"
    return getattr(value, "__name__", None) or repr(value)
