"""The threads and devices that run slabs, and the compiled code that they run."""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np

from advjax.engine import hints
from advjax.engine.kernel import Kernel
from advjax.engine.slab import Order, Seats
from advjax.engine.stages import Stages, numerics
from advjax.engine.tiles import Tiling

T = TypeVar("T")


class Compiled(NamedTuple):
    start: Callable[..., Any]
    advance: Callable[..., Any]


def worker_devices() -> list[Any]:
    """The device of each worker: one worker for each accelerator, or for each core."""
    chosen = jax.config.jax_default_device
    is_device = isinstance(chosen, jax.Device)
    devices = [chosen] if is_device else jax.local_devices(backend=chosen)
    if devices[0].platform != "cpu":
        return devices
    return [devices[index % len(devices)] for index in range(max(_cores(), len(devices)))]


def in_parallel(work: Callable[[int], None], count: int) -> None:
    """Call `work(0)` to `work(count − 1)`, each on a thread of its own."""
    others = [_submit(work, index) for index in range(1, count)]
    try:
        work(0)
    finally:
        for future in others:
            future.result()


@functools.lru_cache(maxsize=64)
def compile_for(stages: Stages, tiling: Tiling, device: Any) -> Compiled:
    start, advance = (_submit(f.lower().compile) for f in traced(stages, tiling, device))
    return Compiled(start.result(), advance.result())


def traced(stages: Stages, tiling: Tiling, device: Any, platform: str | None = None) -> Any:
    """Yield `start`, then `advance`, traced for `device` or as they would be for `platform`."""
    platform = platform or device.platform
    kernel = Kernel(stages, tiling, platform)
    sharding = jax.device_put(np.zeros(1), device).sharding

    def like(shape: Sequence[int], dtype: Any = np.uint64) -> Any:
        return jax.ShapeDtypeStruct(shape, dtype, sharding=sharding)

    leaves = list(zip(stages.trace.settings, stages.trace.per_cell, strict=True))
    groups = tiling.shape[:2]
    shared = [like(leaf.shape, leaf.dtype) for leaf, per_cell in leaves if not per_cell]
    own = [like((*groups, *leaf.shape), leaf.dtype) for leaf, per_cell in leaves if per_cell]
    seats = Seats(own, like(groups), like(groups))
    options = hints.starting_options(platform, stages.is_light, stages.groundwork)
    start = jax.jit(kernel.start, compiler_options=options).trace(shared, seats, like([3]))
    yield start
    fixed, slab = jax.tree.map(lambda leaf: like(leaf.shape, leaf.dtype), start.out_info)
    options = hints.compiler_options(platform, stages.is_light, len(stages.step.ops))
    advance = jax.jit(kernel.advance, donate_argnums=2, compiler_options=options)
    yield advance.trace(shared, fixed, slab, like([len(Order._fields)]))


def _submit(function: Callable[..., T], *arguments: Any) -> Future[T]:
    def call() -> T:
        with numerics():
            return function(*arguments)

    return _pool(os.getpid()).submit(call)


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process: a forked child inherits no threads."""
    return ThreadPoolExecutor(max(_cores(), jax.local_device_count(), 2), "advjax")


@functools.cache
def _cores() -> int:
    import joblib  # It knows about affinity and containers' quotas, but is slow to import.

    return joblib.cpu_count()
