import secrets

import pytest
from support import read_table

from advjax.paper.cells import Study, cells_of
from advjax.paper.published import TABLE_2, TABLE_3


@pytest.mark.parametrize("table", [TABLE_2, TABLE_3], ids=lambda table: table.name)
def test_cheap_cells_agree_with_an_independent_implementation(table, tmp_path):
    """The seed is new each time. A median of 51 runs is many standard errors inside the bounds."""
    study = Study(tmp_path, learners=100, repeats=51, seed=secrets.randbits(32), retune=False)
    cells = [cell for cell in cells_of(table, table.rows, full=False) if cell.is_cheap]
    list(study.measure(cells, lambda done: None))
    reference = {row[table.axis]: row for row in read_table(f"{table.name}.csv")}
    for cell in cells:
        row = reference[cell.row.setting]
        low, median, high = (row[f"{cell.algorithm}_{x}"] for x in ("p05", "median", "p95"))
        low, high = (low, high) if low > 0 else (0.98 * median, 1.02 * median)
        assert low <= study.stored(cell).quantile(0.5) <= high, (cell.row, study.seed)
        assert cell.printed == row[f"paper_{cell.algorithm}"]
