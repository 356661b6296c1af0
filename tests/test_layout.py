import ast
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


def test_imports_point_one_way():
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        if layer.startswith("__"):
            continue
        names = []
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names += [f"{prefix}{alias.name}." for alias in node.names]
        layers = {name.split(".")[1] for name in names if name.startswith("advjax.")}
        assert layers <= MAY_IMPORT[layer] | {layer}, path
