import importlib
from pathlib import Path
from typing import Annotated, Any

import typer

from advjax.core.archive import writable_folder
from benchmarks import report
from benchmarks.harness import compare, measure

SUITES = (
    "time_steps",
    "populations",
    "sweeps",
    "learners",
    "calls",
    "linear_quadratic",
    "finite_mdps",
    "finite_control",
    "representations",
    "maximisers",
    "control_pendulum",
    "control_trajectories",
    "control_optima",
)


def main(
    suites: Annotated[list[str] | None, typer.Argument(help=f"Any of: {', '.join(SUITES)}")] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Tiny cases, to see that all works.")
    ] = False,
    only: Annotated[str, typer.Option(help="Only the groups whose name holds this.")] = "",
    out: Path = Path("results/benchmarks"),
) -> None:
    """Time advjax beside its rivals, on whatever devices JAX finds."""
    if unknown := set(suites or ()) - set(SUITES):
        raise typer.BadParameter(f"no suite called {unknown.pop()}; choose from {SUITES}")
    folder, hardware = writable_folder("--out", out), report.machine()
    print(hardware)
    agreed = True
    for suite in suites or SUITES:
        print(f"\n{suite}\n{report.HEADING}")
        firsts: dict[str, Any] = {}
        records = []
        module = importlib.import_module(f"benchmarks.{suite}")
        for case in module.cases(quick, on_gpu="cpu" not in hardware["devices"]):
            if only not in case.group:
                continue
            if not case.python.exists():
                print(f"{case.group}: {case.contender} skipped; run benchmarks/install-peers")
                continue
            record = measure(case, repeats=1 if quick else 3)
            records.append(compare(record, firsts.setdefault(case.group, record)))
            print(report.line(records[-1]), flush=True)
        if records:
            report.write(folder, suite, hardware, records, getattr(module, "draw", None))
        agreed &= all(record["agrees"] is not False for record in records)
    raise typer.Exit(0 if agreed else 1)


typer.run(main)
