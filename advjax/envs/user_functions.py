"""Calling the functions that users write, and reading what they return."""

import contextlib
import inspect
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.checks import unknown


def call(name: str, function: Callable[..., Any], arguments: dict[str, Any], params: Any) -> Any:
    """`function`'s result as an array. It is given `params` too, if it has room for them."""
    values = list(arguments.values())
    if params is not None and _takes(function, len(values) + 1):
        values.append(params)
    elif not _takes(function, len(values)):
        listed = ", ".join(arguments)
        raise TypeError(f"{name} must take ({listed}), or ({listed}, p) if the plant has params=")
    try:
        result = function(*values)
    except jax.errors.JAXTypeError as error:
        raise TypeError(
            f"{name} is compiled by JAX, so it cannot pass its arguments to NumPy, math or `if`. "
            "Write jax.numpy.sin for numpy.sin, jax.numpy.array for numpy.array, "
            "and jax.numpy.where for `if`."
        ) from error
    except KeyError as error:
        if len(values) == len(arguments) or error.args[0] in params:
            raise
        raise unknown(f"parameter in {name},", error.args[0], params) from error
    if result is None:
        raise TypeError(f"{name} returned None; it must return an array")
    return _array(result)


def check_indices(name: str, function: Any, arguments: dict[str, np.ndarray], params: Any) -> None:
    """JAX reads x[3] of three numbers as x[2]. NumPy refuses, so try the function on its arrays."""
    try:
        # Within a trace nothing is compiled. A function that needs JAX's arrays goes unchecked.
        with np.errstate(all="ignore"), contextlib.suppress(AttributeError, TypeError):
            jax.eval_shape(lambda: call(name, function, arguments, params))
    except IndexError as error:
        shapes = " and ".join(f"{each} has shape {list(a.shape)}" for each, a in arguments.items())
        raise ValueError(
            f"{name} has a wrong index ({error}). Indices start at 0; {shapes}."
        ) from error


def shaped(name: str, result: jax.Array, shape: tuple[int, ...], dtype: Any) -> jax.Array:
    if result.size != math.prod(shape):
        wanted = f"{shape[0]} numbers, one for each state" if math.prod(shape) > 1 else "one number"
        raise ValueError(f"{name} must give {wanted}; got shape {list(result.shape)}")
    return result.reshape(shape).astype(dtype)


def _array(result: Any) -> jax.Array:
    """Lists may mix numbers with arrays of one number, as in `[x[1], u]`."""
    if not isinstance(result, list | tuple):
        return jnp.asarray(result)
    parts = list(map(_array, result))
    is_matrix = all(isinstance(part, list | tuple) for part in result)
    return jnp.stack(parts) if is_matrix else jnp.concatenate([part.ravel() for part in parts])


def _takes(function: Callable[..., Any], count: int) -> bool:
    """Whether `count` arguments suit. A last one with a default must be named for the params."""
    try:
        signature = inspect.signature(function)
        *_, last = signature.bind(*range(count)).arguments
    except TypeError:
        return False
    except ValueError:  # There is no signature to read.
        return True
    has_default = signature.parameters[last].default is not inspect.Parameter.empty
    return not has_default or last in ("x", "u", "key", "p", "params")
