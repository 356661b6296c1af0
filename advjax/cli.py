"""The `advjax` command."""

from pathlib import Path
from typing import Annotated

import typer

from advjax.core.archive import writable_folder
from advjax.core.checks import unknown, whole_number
from advjax.core.version import __version__
from advjax.paper import published
from advjax.paper.cells import Study
from advjax.paper.reproduce import PARTS, rows_at
from advjax.paper.reproduce import reproduce as reproduce_parts

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"advjax {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the release and exit.")
    ] = False,
) -> None:
    """Reinforcement learning at any time step, down to continuous time."""


@app.command()
def reproduce(
    parts: Annotated[
        list[str] | None, typer.Argument(help=f"Any of: {', '.join(PARTS)}. Default: all.")
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Add the three cells that the paper left blank.")
    ] = False,
    dt: Annotated[
        list[float] | None,
        typer.Option("--dt", metavar="DT", help="Only this row of Table 3. May be repeated."),
    ] = None,
    learners: Annotated[float, typer.Option(metavar="N", help="In each run.")] = published.LEARNERS,
    repeats: Annotated[float, typer.Option(metavar="R", help="Runs of each cheap cell.")] = 101,
    seed: Annotated[int, typer.Option(metavar="S", help="Picks the random draws.")] = 0,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")] = Path(
        "results"
    ),
    retune: Annotated[
        bool, typer.Option("--retune", help="Search for the best rates in the cheap rows.")
    ] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Run again the cells that the folder already has.")
    ] = False,
) -> None:
    """Reproduce Baird's "Advantage Updating" (1993). The same command resumes where it stopped."""
    try:
        chosen = [part.lower() for part in parts or PARTS]
        for part in set(chosen) - set(PARTS):
            raise unknown("part", part, PARTS)
        if dt and not {"table3", "figures"}.intersection(chosen):
            raise ValueError("--dt picks rows of Table 3, so it needs table3")
        rows = rows_at(dt or [])
        counts = whole_number("--learners", learners, 1), whole_number("--repeats", repeats, 1)
        seed = whole_number("--seed", seed)
        study = Study(writable_folder("--out", out), *counts, seed, retune)
        reproduce_parts(study, chosen, rows, full, fresh)
    except (MemoryError, OSError, ValueError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None
    except KeyboardInterrupt:
        typer.echo(f"Stopped. Finished cells are in {out}; the same command resumes.", err=True)
        raise typer.Exit(130) from None
