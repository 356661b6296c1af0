"""`.ci/run` executes the notebooks. These tests hold them to their form."""

import json
import subprocess
from importlib.machinery import ModuleSpec
from pathlib import Path

import jax
import jaxlib
import pytest

NOTEBOOKS = sorted((Path(__file__).parent.parent / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_small_has_its_figures_and_installs_only_if_it_must(path, monkeypatch):
    cells = [c for c in json.loads(path.read_text("utf-8"))["cells"] if c["cell_type"] == "code"]
    assert path.stat().st_size < 600_000
    assert any("image/png" in out.get("data", ()) for cell in cells for out in cell["outputs"])

    first, commands = "".join(cells[0]["source"]).replace('SOURCE = ""', 'SOURCE = "a.whl"'), []

    def run(command, **options):
        commands.append(command[1:])
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setattr("subprocess.run", run)
    exec(first, {})
    assert commands == []
    with monkeypatch.context() as patch:
        folder = ModuleSpec("advjax", None)  # what a clone in the working folder looks like
        patch.setattr("importlib.util.find_spec", lambda name: folder)
        exec(first, {})
    pins = [f"jax=={jax.__version__}", f"jaxlib=={jaxlib.__version__}"]
    assert commands == [["-m", "pip", "install", "-q", "a.whl", *pins]]
