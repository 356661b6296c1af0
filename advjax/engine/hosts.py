"""Sharing a job among the processes of `jax.distributed`, which the user starts."""

import hashlib
import json
from typing import Any

import jax
import numpy as np
from jax.experimental.multihost_utils import process_allgather

from advjax.engine.ledger import Ledger


def own_cells(cells: int) -> np.ndarray:
    """Processes take cells in turn, because neighbouring cells tend to cost the same."""
    return np.arange(jax.process_index(), cells, jax.process_count())


def require_same_run(settings: dict[str, Any]) -> None:
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).digest()
    digests = process_allgather(np.frombuffer(digest, np.uint8))
    if (digests != digests[0]).any():
        raise ValueError("Every process must call run with the same arguments, seed included")


def gather(ledger: Ledger) -> None:
    """Fill in the cells that other processes ran."""
    if marks := int(process_allgather(np.array(len(ledger.curves))).max()):
        ledger.curve(marks - 1)
    curves = np.stack(ledger.curves) if marks else np.empty((0, 2, len(ledger.steps)))
    by_cell = [ledger.crossing, ledger.steps, ledger.finished, ledger.diverged, *ledger.metrics]
    processes, cells = jax.process_count(), len(ledger.steps)
    rows = np.arange(-(-cells // processes)) * processes + jax.process_index()
    for array in (*by_cell, *ledger.learned, np.moveaxis(curves, 2, 0)):
        if array.size:
            everyones = process_allgather(array.take(rows, 0, mode="clip"))
            array[:] = everyones.swapaxes(0, 1).reshape(-1, *array.shape[1:])[:cells]
    ledger.curves = list(curves)
