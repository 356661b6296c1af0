import csv

import matplotlib.image
import pytest
from typer.testing import CliRunner

from advjax import __version__
from advjax.cli import app
from advjax.paper import cells
from advjax.paper.published import TABLE_3


def reproduce(folder, *arguments):
    return CliRunner().invoke(app, ["reproduce", "--out", str(folder), *arguments])


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_the_version_is_shown():
    assert CliRunner().invoke(app, ["--version"]).output == f"advjax {__version__}\n"


def test_rows_accumulate_and_are_reused(tmp_path):
    first = reproduce(tmp_path, "table3", "--dt", "1e-2", "--dt", "1e-8", "--repeats", "5")
    assert first.exit_code == 0, first.output
    assert "1,003" in first.output
    assert "--full" in first.output
    coarse, fine = rows(tmp_path / "table3.csv")
    assert 950 < int(coarse["steps_q"]) < 1070
    assert (coarse["paper_q"], coarse["q_runs"], fine["steps_q"]) == ("1003", "5", "")
    assert (tmp_path / "figure7.png").read_bytes().startswith(b"\x89PNG")

    second = reproduce(tmp_path, "table3", "--dt", "0.01", "--dt", "0.1", "--repeats", "5")
    assert "2 cells were already finished" in second.output
    assert rows(tmp_path / "table3.csv")[1:] == [coarse, fine]
    assert (
        "already"
        not in reproduce(tmp_path, "table3", "--dt", "0.1", "--repeats", "5", "--fresh").output
    )


@pytest.mark.parametrize("option", [["--seed", "1"], ["--learners", "10"], ["--retune"]])
def test_each_option_changes_the_result(option, tmp_path):
    tables = []
    for extra in ([], option):
        assert reproduce(tmp_path, "table3", "--dt", "1", "--repeats", "5", *extra).exit_code == 0
        tables.append(rows(tmp_path / "table3.csv")[0])
    assert tables[0] != tables[1]


def test_figures_draws_them_all(tmp_path):
    done = reproduce(tmp_path, "figures", "counterexamples", "--dt", "0.1", "--repeats", "1")
    assert (done.exit_code, done.output.count("reconstruction")) == (0, 2)
    for number in range(1, 8):
        assert matplotlib.image.imread(tmp_path / f"figure{number}.png").std() > 0
    assert len(rows(tmp_path / "table2.csv")) == 17


def test_an_interruption_loses_no_cell_and_a_long_cell_resumes(tmp_path, monkeypatch):
    def stop_midway(*args, progress, checkpoint, **options):
        def watch(done):
            if checkpoint:
                starts.append(done)
                if done > 0.2 and is_first:
                    raise KeyboardInterrupt

        return real_run(*args, progress=watch, checkpoint=checkpoint, **options)

    real_run, starts, is_first = cells.run, [], True
    monkeypatch.setattr(cells, "run", stop_midway)
    monkeypatch.setattr("advjax.engine.checkpoint.SECONDS_BETWEEN_SAVES", 0)
    arguments = "table3", "--dt", "3e-5", "--repeats", "3"
    stopped = reproduce(tmp_path, *arguments)
    assert (stopped.exit_code, "same command resumes" in stopped.output) == (130, True)
    assert rows(tmp_path / "table3.csv")[0]["steps_advantage"]
    starts, is_first = [], False
    assert reproduce(tmp_path, *arguments).exit_code == 0
    assert starts[0] > 0.01
    assert int(rows(tmp_path / "table3.csv")[0]["steps_q"]) == pytest.approx(373_712, rel=0.02)
    assert not list(tmp_path.glob("cells/*.checkpoint"))


def test_full_adds_the_three_blank_cells():
    added = set(cells.cells_of(TABLE_3, TABLE_3.rows, True)) - set(
        cells.cells_of(TABLE_3, TABLE_3.rows, False)
    )
    assert {(c.row.setting, c.printed_rates["alpha"]) for c in added} == {
        (1e-7, 1.2),
        (3e-8, 1.2),
        (1e-8, 1.2),
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tabel3"], "Did you mean 'table3'"),
        (["--dt", "-1"], "one of 1, 0.3"),
        (["--dt", "nan"], "got nan"),
        (["table2", "--dt", "0.1"], "needs table3"),
        (["--learners", "0"], "--learners must be"),
        (["--repeats", "1.5"], "--repeats must be"),
        (["--seed", "-1"], "--seed must be"),
        (["--out", __file__], "--out must be a writable folder"),
        (["--learners", "1e12"], "GB"),
    ],
)
def test_bad_arguments_get_one_line(arguments, message, tmp_path):
    result = reproduce(tmp_path, *arguments)
    assert result.exit_code == 2
    assert message in result.output
    assert len(result.output.splitlines()) == 1
