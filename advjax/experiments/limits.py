"""Refusing, at once, a run whose results could not be held."""

from advjax.engine.trace import Trace

_BYTES_PER_CELL = 200  # indices, swept values, outcome and counts
_BYTES_PER_STATUS = 34


def require_room(cells: int, learners: int, marks: int = 0, trace: Trace | None = None) -> None:
    """Before there is a `trace`, this checks the least that any experiment would need."""
    import psutil

    metrics = len(trace.metrics) if trace else 0
    learned = sum(trace.state[index].nbytes for index in trace.learned) if trace else 0
    per_learner = _BYTES_PER_STATUS + 8 * metrics + learned
    needed = cells * (_BYTES_PER_CELL + learners * per_learner + 48 * metrics * marks)
    # Half is left for the learners under way, and for working with the result.
    room = psutil.virtual_memory().total // 2
    if needed > room:
        raise MemoryError(
            f"The results of {cells:,} cells of {learners:,} learners need at least "
            f"{needed / 1e9:,.1f} GB, and the limit is half of this machine's memory, "
            f"{room / 1e9:,.1f} GB. Use fewer cells or learners, or a smaller record=."
        )
