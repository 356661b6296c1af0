"""Tables 2 and 3 as measured, beside the paper's numbers: as CSV, and for the terminal."""

import csv
import io
import math
from typing import Any, NamedTuple

import rich.box
import rich.table

from advjax.core.archive import replacing
from advjax.experiments.summary import steps_text
from advjax.paper.cells import LEARNERS, Cell, Measurement, Study
from advjax.paper.published import Row, Table


class Line(NamedTuple):
    row: Row
    measured: dict[str, Measurement | None]
    """By algorithm; None where the cell has not been run."""


def lines_of(study: Study, table: Table) -> list[Line]:
    """Every row in which the study has a finished cell."""
    lines = [
        Line(row, {name: study.stored(Cell(table, row, name)) for name in LEARNERS})
        for row in table.rows
    ]
    return [line for line in lines if any(line.measured.values())]


def write_csv(study: Study, table: Table) -> None:
    records = [_record(table, line) for line in lines_of(study, table)]
    text = io.StringIO()
    writer = csv.DictWriter(text, records[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    with replacing(study.folder / f"{table.name}.csv") as file:
        file.write(text.getvalue().encode())


def for_terminal(table: Table, lines: list[Line]) -> rich.table.Table:
    shown = rich.table.Table(
        title=table.title,
        caption="steps: the median over runs. spread: its 5% and 95% points. "
        "failed: runs that diverged or never learned, which count as endless.",
        box=rich.box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 0, 0, 0),
    )
    shown.add_column(f"\n{table.axis}", justify="right", no_wrap=True)
    for name in ("Q-learning", "Advantage"):
        for title in (f"{name}\nsteps", "\npaper", "\nspread", "\nfailed"):
            shown.add_column(title, justify="right", overflow="fold")
    for row, measured in lines:
        texts = [f"{row.setting:g}"]
        for name, cell in measured.items():
            printed = Cell(table, row, name).printed
            texts += _texts(cell, steps_text(printed) if printed else "")
        shown.add_row(*texts)
    return shown


def _texts(cell: Measurement | None, printed: str) -> list[str]:
    if cell is None:
        return ["not run", printed, "", ""]
    low, median, high = (cell.quantile(level) for level in (0.05, 0.5, 0.95))
    spread = ""
    if len(cell.steps) > 1 and 0 < median < math.inf:
        spread = f"-{1 - low / median:.0%} +{high / median - 1:.0%}".replace("inf%", "inf")
    return [steps_text(median), printed, spread, f"{cell.unfinished}/{len(cell.steps)}"]


def _record(table: Table, line: Line) -> dict[str, Any]:
    row, measured = line
    record: dict[str, Any] = {table.axis: f"{row.setting:g}"}
    record |= {f"steps_{name}": _steps(cell, 0.5) for name, cell in measured.items()}
    record |= {"paper_q": row.paper_q, "paper_advantage": row.paper_advantage}
    for name, cell in measured.items():
        record[f"{name}_p05"], record[f"{name}_p95"] = _steps(cell, 0.05), _steps(cell, 0.95)
        record[f"{name}_runs"] = len(cell.steps) if cell else 0
        record[f"{name}_unfinished"] = cell and cell.unfinished
        record[f"{name}_diverged"] = cell and cell.diverged
        rates = Cell(table, row, name).printed_rates
        record |= {f"{name}_{rate}": cell and cell.rates[rate] for rate in rates}
    return record


def _steps(cell: Measurement | None, level: float) -> float | None:
    """Empty if the cell was not run, and inf if too few of its runs learned."""
    if cell is None:
        return None
    steps = cell.quantile(level)
    return round(steps) if math.isfinite(steps) else steps
