"""The whole reproduction: choose the cells, run them, and write tables and figures."""

from collections.abc import Collection, Sequence

import numpy as np
from rich.console import Console

from advjax.engine.progress import progress_bar
from advjax.paper import figures, tables
from advjax.paper.cells import Study, cells_of
from advjax.paper.counterexamples import reproduce_counterexamples
from advjax.paper.published import TABLE_2, TABLE_3, Row

PARTS = ("table2", "table3", "figures", "counterexamples")


def rows_at(time_steps: Sequence[float]) -> list[Row]:
    """The rows of Table 3 with these time steps; all of them if none is given."""
    listed = [row.setting for row in TABLE_3.rows]
    for dt in time_steps:
        if not np.isclose(dt, listed, atol=0).any():
            choices = ", ".join(f"{each:g}" for each in listed)
            raise ValueError(f"--dt picks a row of Table 3, one of {choices}; got {dt:g}")
    wanted = time_steps or listed
    return [row for row in TABLE_3.rows if np.isclose(row.setting, wanted, atol=0).any()]


def reproduce(
    study: Study, parts: Collection[str], dt_rows: Sequence[Row], full: bool, fresh: bool
) -> None:
    console = Console(highlight=False, markup=False)
    # Figures 6 and 7 are drawn from the tables.
    chosen = {
        table: rows
        for table, rows in ((TABLE_2, TABLE_2.rows), (TABLE_3, dt_rows))
        if table.name in parts or "figures" in parts
    }
    cells = [cell for table, rows in chosen.items() for cell in cells_of(table, rows, full)]
    for cell in cells if fresh else ():
        study.forget(cell)
    missing = [cell for cell in cells if not study.stored(cell)]
    with progress_bar(study.work(missing), "Learning") as progress:
        for table in study.measure(missing, progress):
            tables.write_csv(study, table)

    for table, rows in chosen.items():
        tables.write_csv(study, table)
        lines = tables.lines_of(study, table)
        figures.draw_table(table, lines, study.folder)
        if table.name in parts:
            console.print(tables.for_terminal(table, [line for line in lines if line.row in rows]))
    if "figures" in parts:
        figures.draw_exact_figures(study.folder)
    if "counterexamples" in parts:
        console.print(reproduce_counterexamples(study.folder), soft_wrap=True)

    if reused := len(cells) - len(missing):
        console.print(f"{reused} cells were already finished; --fresh runs them again.")
    if any(not study.stored(cell) for cell in cells_of(TABLE_3, chosen.get(TABLE_3, ()), True)):
        console.print("--full also runs the cells that the paper left blank.")
    console.print(f"Tables and figures are in {study.folder}", soft_wrap=True)
