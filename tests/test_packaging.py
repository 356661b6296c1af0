"""Installing leaves a supported JAX alone, and CI tries both ends of what is supported."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parent.parent
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
REQUIRED = {each.name: each for each in map(Requirement, SETTINGS["project"]["dependencies"])}


def test_no_dependency_has_an_upper_pin():
    assert {bound.operator for each in REQUIRED.values() for bound in each.specifier} == {">="}


def test_ci_runs_the_oldest_jax_and_the_newest_with_warnings_as_errors():
    (least,) = REQUIRED["jax"].specifier
    script = (ROOT / ".ci" / "run").read_text("utf-8")
    assert '"jax=={}.{}.{}"'.format(*Version(least.version).release, 0) in script
    assert '"jax"' in script
    assert SETTINGS["tool"]["pytest"]["ini_options"]["filterwarnings"][0] == "error"
