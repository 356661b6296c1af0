"""Saving and loading results. docs/formats.md describes the file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from advjax.core import archive
from advjax.core.protocols import Environment, Learner
from advjax.experiments.encoding import NeedsUserCodeError, decode
from advjax.experiments.learned import Learned
from advjax.experiments.result import Result
from advjax.experiments.sweep import OneOrSeveral, are_several, axis_name

_OTHER_WRITERS = {
    ".csv": "result.to_dataframe().to_csv(path)",
    ".xlsx": "result.to_dataframe().to_excel(path)",
    ".parquet": "result.to_dataframe().to_parquet(path)",
    **dict.fromkeys([".png", ".pdf", ".svg"], "result.plot().savefig(path)"),
}


def save(result: Result, path: str | os.PathLike[str]) -> None:
    file = Path(path).expanduser()
    if file.is_dir():
        raise IsADirectoryError(f"A result is one file, and {file} is a folder; give a file's name")
    if writer := _OTHER_WRITERS.get(file.suffix.lower()):
        raise ValueError(f"save writes an .npz archive for aj.load. For {file.name}, use {writer}.")
    arrays: dict[str, np.ndarray] = {}

    def stored(name: str, array: np.ndarray) -> str:
        arrays[name] = array
        return name

    def table(kind: str, variables: Any) -> dict[str, Any]:
        return {
            name: {"dims": dims, "array": stored(f"{kind}/{name}", array)}
            for name, (dims, array) in variables.items()
        }

    def variant(prefix: str, learned: Learned) -> dict[str, Any]:
        parts, settings = learned.description
        return {
            "parts": parts,
            "arrays": {name: stored(f"{prefix}/{name}", a) for name, a in settings.items()},
            "cells": stored(f"{prefix}/cells", learned.cells),
            "swept": [
                [p, stored(f"{prefix}/swept/{'.'.join(p)}", a)] for p, a in learned.swept.items()
            ],
            "state": [[n, stored(f"{prefix}/state/{n}", a)] for n, a in learned.leaves.items()],
        }

    manifest = {
        "settings": result.settings,
        "versions": result.versions,
        "metrics": result.metrics,
        "variables": table("variable", result.variables),
        "coordinates": table("coordinate", result.coordinates),
        "variants": [variant(f"variant/{i}", learned) for i, learned in enumerate(result.learned)],
    }
    archive.writable_folder("The result's folder", file.parent)
    archive.write(file, "result", manifest, arrays)


def load(
    path: str | os.PathLike[str],
    *,
    env: OneOrSeveral[Environment] | None = None,
    learner: OneOrSeveral[Learner] | None = None,
) -> Result:
    """Read what `Result.save` wrote.

    Files hold no code. If the run used your own classes or functions, the data still loads, and
    passing the `env` or `learner` that held them restores the policy. Only their code is used:
    every number comes from the file. If the run compared several, pass the same list or dict.
    """
    file = Path(path).expanduser()
    if file.is_dir():
        raise IsADirectoryError(
            f"{file} is a folder, and load reads the file that result.save wrote. "
            "To resume from a checkpoint's folder, repeat the call of run."
        )
    manifest, arrays = archive.read(file, "result")

    def table(entries: dict[str, Any]) -> Any:
        return {name: (tuple(e["dims"]), arrays[e["array"]]) for name, e in entries.items()}

    variables, coordinates = table(manifest["variables"]), table(manifest["coordinates"])

    def twin(name: str, given: Any, cell: int) -> Any:
        if not are_several(given):
            return given
        several = list(given.values() if isinstance(given, Mapping) else given)
        along, labels = coordinates.get(axis_name(name), ((), [None]))
        if len(several) != np.size(labels):
            raise ValueError(f"{name} must list the file's {np.size(labels)}; got {len(several)}")
        dimensions, outcome = variables["outcome"]
        position = dict(zip(dimensions, np.unravel_index(cell, outcome.shape), strict=True))
        return several[position[along[0]] if along else 0]

    def variant(entry: dict[str, Any]) -> Learned:
        settings = {name: arrays[key] for name, key in entry["arrays"].items()}
        first = arrays[entry["cells"]][0]
        given = {"env": twin("env", env, first), "learner": twin("learner", learner, first)}
        try:
            parts = decode(entry["parts"], settings, given)
        except NeedsUserCodeError as missing:
            if env is not None or learner is not None:
                raise ValueError(
                    f"The run used your own {missing}, which the env= and learner= given lack"
                ) from None
            parts = None
        return Learned(
            parts,
            (entry["parts"], settings),
            arrays[entry["cells"]],
            {tuple(where): arrays[key] for where, key in entry["swept"]},
            {name: arrays[key] for name, key in entry["state"]},
        )

    return Result(
        manifest["settings"],
        manifest["versions"],
        manifest["metrics"],
        variables,
        coordinates,
        list(map(variant, manifest["variants"])),
    )
