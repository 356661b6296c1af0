"""Telling the user how far a run has come."""

import contextlib
import sys
from collections.abc import Callable, Iterator

Progress = Callable[[float], object]
"""Told, after each round, what fraction of the step budget is behind."""


@contextlib.contextmanager
def progress_bar(total: float = 1, description: str = "", bound: str = "") -> Iterator[Progress]:
    """A bar that appears once a run has lasted a second. `bound` qualifies the time left."""
    from tqdm import tqdm

    layout = "{l_bar}{bar}| {elapsed} so far, " + bound + "{remaining} left"
    is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    wait, pause = (1, 0.1) if is_watched else (60, 60)  # A log would keep every frame.
    options = {"bar_format": layout, "delay": wait, "mininterval": pause, "leave": False}
    with tqdm(desc=description, total=total, **options) as bar:
        yield lambda done: bar.update(min(done, total) - bar.n)
