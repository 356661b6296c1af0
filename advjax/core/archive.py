"""Files of named arrays with a JSON manifest: no pickles, a format version, atomic writes."""

import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

FORMAT = 1

_SIGNS_OF_DAMAGE = zipfile.BadZipFile, EOFError, KeyError, OSError, RuntimeError, ValueError


class DamagedFileError(ValueError):
    """The file is cut off, corrupt, or not advjax's."""


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is wholly on disk, or else never."""
    draft = path.with_name(f".{path.name}.partial")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def writable_folder(name: str, folder: Any) -> Path:
    """Create `folder`, and find out now, not after the work, whether it takes files."""
    path = Path(folder).expanduser()
    try:
        path.mkdir(parents=True, exist_ok=True)
        with replacing(probe := path / f".probe-{os.urandom(4).hex()}"):
            pass
        probe.unlink()
    except OSError as error:
        reason = "it is a file" if path.is_file() else error.strerror
        raise OSError(f"{name} must be a writable folder; cannot use {path}: {reason}") from None
    return path


def write(path: Path, kind: str, manifest: dict[str, Any], arrays: Mapping[str, Any]) -> None:
    text = json.dumps({"kind": kind, "format": FORMAT, "entries": list(arrays), **manifest})
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, manifest=np.frombuffer(text.encode(), "u1"), **arrays)


def read(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    with path.open("rb") as file:
        try:
            stored: Any = np.lib.npyio.NpzFile(file, allow_pickle=False)
            if entry := stored.zip.testzip():
                raise zipfile.BadZipFile(f"{entry} is corrupt")
            manifest = json.loads(stored["manifest"].tobytes())
            found, version = manifest["kind"], manifest["format"]
            arrays = {name: stored[name] for name in manifest.get("entries", ())}
        except _SIGNS_OF_DAMAGE as error:
            raise DamagedFileError(f"{path} is not a whole advjax {kind}: {error}") from None
    if found != kind:
        raise ValueError(f"{path} is an advjax {found}, not a {kind}")
    if version > FORMAT:
        raise ValueError(
            f"{path} has format {version}, and this advjax reads up to {FORMAT}; upgrade"
        )
    return manifest, arrays
