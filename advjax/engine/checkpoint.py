"""Saves ledgers as a run goes, so that the same call can resume."""

import dataclasses
import json
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from advjax.core import archive
from advjax.core.version import __version__
from advjax.engine.ledger import Ledger

SECONDS_BETWEEN_SAVES = 2.0
_WORK_PER_SAVE = 10  # Where saving is slow, it takes at most a tenth of the time.


class Checkpoint:
    """A folder with each process's latest ledgers, and the ones before in case those are damaged.

    Args:
        settings: names and JSON values, which must be equal for a run to resume.
        probes: what users' functions return for fixed inputs, which must be equal to rounding.
        ours: the probes that an upgrade may change, and with them all later ones.
    """

    def __init__(
        self,
        folder: Path,
        settings: dict[str, Any],
        probes: dict[str, np.ndarray],
        ours: Sequence[str],
    ) -> None:
        self._settings = json.loads(json.dumps({**settings, "processes": jax.process_count()}))
        self._folder, self._probes, self._ours = folder, probes, ours
        self._latest = folder / f"checkpoint-{jax.process_index()}.npz"
        self._previous = self._latest.with_suffix(".previous.npz")
        self._latest_is_good = self._has_warned = False
        self._due = time.monotonic() + SECONDS_BETWEEN_SAVES

    def load(self) -> list[Ledger] | None:
        paths = [path for path in (self._latest, self._previous) if path.exists()]
        for path in paths:
            try:
                manifest, arrays = archive.read(path, "checkpoint")
            except archive.DamagedFileError:
                continue
            self._refuse_other_runs(manifest, arrays)
            self._latest_is_good = path == self._latest
            return [
                Ledger(**jax.tree.map(arrays.__getitem__, names)) for names in manifest["ledgers"]
            ]
        if paths:
            message = f"The checkpoint in {self._folder} is damaged, so the run starts again"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
        return None

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, ledgers: Sequence[Ledger]) -> None:
        """A failure to save is no reason to throw the run away: it warns, and is tried again."""
        began = time.monotonic()
        named = [{f.name: getattr(x, f.name) for f in dataclasses.fields(x)} for x in ledgers]
        leaves, structure = jax.tree.flatten(named)
        arrays = {f"ledger/{index}": leaf for index, leaf in enumerate(leaves)}
        manifest = {
            "version": __version__,
            "settings": self._settings,
            "ledgers": jax.tree.unflatten(structure, arrays),
        }
        arrays |= {f"probe/{name}": probe for name, probe in self._probes.items()}
        try:
            if self._latest_is_good:
                self._latest.replace(self._previous)
                self._latest_is_good = False
            archive.write(self._latest, "checkpoint", manifest, arrays)
            self._latest_is_good = True
        except OSError as error:
            if not self._has_warned:
                self._has_warned = True
                message = f"Could not save a checkpoint in {self._folder}; the run goes on: {error}"
                warnings.warn(message, RuntimeWarning, stacklevel=1)
        now = time.monotonic()
        self._due = now + max(SECONDS_BETWEEN_SAVES, _WORK_PER_SAVE * (now - began))

    def _refuse_other_runs(self, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        stored, excused = manifest["settings"], self._ours
        if manifest.get("version") == __version__:
            excused = []
        changed = [
            name
            for name, probe in self._probes.items()
            if not _agree(probe, arrays.get(f"probe/{name}"))
        ]
        differences = [
            f"{name} was {stored.get(name)!s:.80} and is now {self._settings.get(name)!s:.80}"
            for name in {**stored, **self._settings}
            if stored.get(name) != self._settings.get(name)
            and (name != "record" or stored["steps"] == self._settings["steps"])
        ] or [
            f"{name} now gives other outputs for the same inputs"
            for name in changed[:1]
            if name not in excused
        ]
        if differences:
            raise ValueError(
                f"The checkpoint in {self._folder} is from another run: "
                f"{'; '.join(differences[:5])}. It is untouched; use another folder, or delete it."
            )


def _agree(new: np.ndarray, old: np.ndarray | None) -> bool:
    """Equal but for the rounding in which machines differ, judged by each row's largest entry."""
    if old is None or old.shape != new.shape:
        return False
    scale = np.abs(np.nan_to_num(old, posinf=0, neginf=0)).max(-1, keepdims=True)
    tolerance = 1e-5 if new.dtype == np.float32 else 1e-11
    return bool(np.isclose(new, old, rtol=0, atol=tolerance * scale, equal_nan=True).all())
