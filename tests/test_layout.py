"""Imports point one way, as the table in CONTRIBUTING.md says."""

import ast
import graphlib
from pathlib import Path

import advjax

PACKAGE = Path(advjax.__file__).parent
BASICS = {"core", "functions", "experience", "envs"}
MAY_IMPORT = {
    "core": set(),
    **{name: {"core"} for name in ("functions", "experience", "envs", "engine", "plot")},
    "exact": BASICS,
    "learners": BASICS | {"exact"},
    "experiments": BASICS | {"exact", "learners", "engine", "plot"},
    "paper": BASICS | {"exact", "learners", "engine", "plot", "experiments"},
    "cli": {"core", "paper"},
}

FILES = {path.relative_to(PACKAGE.parent).with_suffix(""): path for path in PACKAGE.rglob("*.py")}
TREES = {".".join(name.parts): ast.parse(path.read_bytes()) for name, path in FILES.items()}


def imported(nodes):
    """The modules of advjax that the statements among `nodes` import."""
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            names = [name if name in TREES else node.module for name in names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        names = [name for name in names if name.partition(".")[0] == "advjax"]
        yield from (name if name in TREES else f"{name}.__init__" for name in names)


def test_packages_import_only_those_below():
    for module, tree in TREES.items():
        if not (layer := module.split(".")[1]).startswith("__"):
            layers = {name.split(".")[1] for name in imported(ast.walk(tree))}
            assert layers <= MAY_IMPORT[layer] | {layer}, module


def test_modules_form_no_cycle_and_each_is_used():
    graph = {module: set(imported(tree.body)) for module, tree in TREES.items()}
    graphlib.TopologicalSorter(graph).prepare()
    used = {name for tree in TREES.values() for name in imported(ast.walk(tree))}
    assert [name for name in TREES.keys() - used if not name.endswith("__")] == []
