"""Runs jobs to their end, with checkpoints and an ear for Ctrl-C."""

import contextlib
import signal
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import jax

from advjax.engine import hosts
from advjax.engine.checkpoint import Checkpoint
from advjax.engine.driver import Driver
from advjax.engine.ledger import Ledger
from advjax.engine.progress import Progress


def execute(
    drivers: Sequence[Driver], progress: Progress, checkpoint: Checkpoint | None
) -> list[Ledger]:
    """Each job's ledger. After a Ctrl-C, some cells in them are not finished."""
    stored = checkpoint.load() if checkpoint else None
    ledgers = stored or [Ledger.blank(driver.job, driver.trace) for driver in drivers]
    shares = [hosts.own_cells(driver.job.cells) for driver in drivers]
    total, behind = max(1, sum(map(len, shares))), 0
    if checkpoint and not stored:
        checkpoint.save(ledgers)  # This claims the folder for these settings.

    for driver, ledger, cells in zip(drivers, ledgers, shares, strict=True):
        if not ledger.finished[cells].all():
            try:
                driver.compile()
            except KeyboardInterrupt:
                return ledgers
            with _deferred_interrupt() as interrupt, _serial_blas(driver):
                for done in driver.rounds(ledger, cells):
                    progress((behind + done) / total)
                    if interrupt.is_set():
                        break
                    if checkpoint and checkpoint.is_due:
                        driver.pause(ledger)
                        checkpoint.save(ledgers)
                driver.pause(ledger)
                if checkpoint:
                    checkpoint.save(ledgers)
            if interrupt.is_set():
                if all(each.finished.all() for each in ledgers):
                    raise KeyboardInterrupt
                return ledgers
        behind += len(cells)

    if jax.process_count() > 1:
        for ledger in ledgers:
            hosts.gather(ledger)
    return ledgers


def _serial_blas(driver: Driver) -> Any:
    """Every core has a worker. LAPACK's own threads would only spin against those."""
    if driver.stages.is_light:
        return contextlib.nullcontext()
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


@contextlib.contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Hold a first Ctrl-C until the round ends, when all cells are at one step. A second is not."""
    interrupt = threading.Event()
    previous: Any = signal.getsignal(signal.SIGINT)
    is_ours = previous is signal.default_int_handler
    if not is_ours or threading.current_thread() is not threading.main_thread():
        yield interrupt
        return

    def hold(*_: Any) -> None:
        interrupt.set()
        signal.signal(signal.SIGINT, previous)

    signal.signal(signal.SIGINT, hold)
    try:
        yield interrupt
    finally:
        signal.signal(signal.SIGINT, previous)
