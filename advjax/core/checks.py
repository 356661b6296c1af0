"""Argument checks whose errors name the argument, the value and what is allowed.

The checks of real numbers take arrays, so that one call covers a whole sweep, and they pass over
traced values, which have no number yet.
"""

import difflib
import numbers
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from advjax.core.arrays import Real, is_traced


def require(name: str, value: Real, holds: Callable[[np.ndarray], Any], allowed: str) -> None:
    if is_traced(value):
        return
    array = np.asarray(value)
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be a number, {allowed}; got {value!r}")
    wrong = ~(np.isfinite(array) & holds(array))
    if wrong.any():
        found = str(array[wrong].flat[0]).removesuffix(".0")
        raise ValueError(f"{name} must be {allowed}; got {found}")


def require_positive(name: str, value: Real) -> None:
    require(name, value, lambda x: x > 0, "finite and greater than 0")


def require_non_negative(name: str, value: Real) -> None:
    require(name, value, lambda x: x >= 0, "finite and at least 0")


def require_fraction(name: str, value: Real) -> None:
    require(name, value, lambda x: (x >= 0) & (x <= 1), "from 0 to 1")


def refuse_where(reason: str, condition: Callable[..., Any], *values: Real) -> None:
    """Raise if `condition` holds for a combination of values that are each fine alone."""
    if not is_traced(values) and np.any(condition(*map(np.asarray, values))):
        raise ValueError(reason)


def whole_number(name: str, value: Any, least: int = 0, most: int = 2**53) -> int:
    """Read a count, however it is written: 1000, 1e3 or a NumPy scalar."""
    if getattr(value, "shape", None) == ():
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a whole number; got {value!r}")
    number: Any = value
    if not least <= number <= most or number % 1:
        # The limits of the number format are worth naming only to someone who has passed them.
        if most < 2**53 or abs(number) > 2**53:
            allowed = f" from {least} to {most:,}"
        else:
            allowed = f" from {least} up" if least > -(2**53) else ""
        raise ValueError(f"{name} must be a whole number{allowed}; got {value!r}")
    return int(number)


def real_dtype(dtype: Any) -> np.dtype[Any]:
    if dtype is None or np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64; got {dtype!r}")
    return np.dtype(dtype)


def missing_extra(feature: str, extra: str, requirement: str) -> ImportError:
    """The error for an absent extra, with a command that works however advjax was installed."""
    return ImportError(f'{feature} needs the extra `{extra}`: pip install "{requirement}"')


def unknown(kind: str, name: Any, known: Iterable[str]) -> ValueError:
    """The error for a name that is not among those `known`."""
    known = list(known)
    close = difflib.get_close_matches(str(name), known, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return ValueError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(known) or 'none'}")
