"""Telling the user how far a run has come."""

import contextlib
from collections.abc import Callable, Iterator

Progress = Callable[[float], object]
"""Told, after each round, what fraction of the step budget is behind."""


@contextlib.contextmanager
def progress_bar(total: float = 1, description: str = "", bound: str = "") -> Iterator[Progress]:
    """A bar that appears once a run has lasted a second. `bound` qualifies the time left."""
    from tqdm import tqdm

    layout = "{l_bar}{bar}| {elapsed} so far, " + bound + "{remaining} left"
    with tqdm(desc=description, total=total, bar_format=layout, delay=1, leave=False) as bar:
        yield lambda done: bar.update(min(done, total) - bar.n)
