"""Keeping what a run had computed when Ctrl-C stopped it."""

from advjax.experiments.result import Result

_latest: list[Result] = []


class Interrupted(KeyboardInterrupt):
    """Stops a script as any Ctrl-C does. `result` holds what had been computed."""

    def __init__(self, result: Result) -> None:
        super().__init__("The run was stopped. aj.partial_result() returns what it had computed.")
        self.result = result


def interrupted(result: Result) -> Interrupted:
    _latest[:] = [result]
    return Interrupted(result)


def partial_result() -> Result:
    """The result of the last run that Ctrl-C stopped. Cut-off cells have outcome "interrupted"."""
    if not _latest:
        raise LookupError("No run has been interrupted")
    return _latest[0]
