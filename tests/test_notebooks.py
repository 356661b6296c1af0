"""`.ci/run` executes the notebooks. These tests hold them to their form."""

import json
from pathlib import Path

import pytest

NOTEBOOKS = sorted((Path(__file__).parent.parent / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_small_has_its_figures_and_installs_only_if_it_must(path, monkeypatch):
    cells = [c for c in json.loads(path.read_text("utf-8"))["cells"] if c["cell_type"] == "code"]
    assert path.stat().st_size < 600_000
    assert any("image/png" in out.get("data", ()) for cell in cells for out in cell["outputs"])

    first, commands = "".join(cells[0]["source"]).replace('SOURCE = ""', 'SOURCE = "a.whl"'), []
    monkeypatch.setattr("subprocess.check_call", commands.append)
    exec(first, {})
    assert commands == []
    with monkeypatch.context() as patch:
        patch.setattr("importlib.util.find_spec", lambda name: None)
        exec(first, {})
    assert commands[0][1:] == ["-m", "pip", "install", "-q", "a.whl"]
