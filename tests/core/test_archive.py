import json

import numpy as np
import pytest

from advjax.core import archive


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "file"
    archive.write(path, "result", {"n": 1}, {})
    with pytest.raises(ValueError, match="allow_pickle"):
        archive.write(path, "result", {"n": 2}, {"x": np.array([object()])})
    assert archive.read(path, "result")[0]["n"] == 1
    assert list(tmp_path.iterdir()) == [path]


def test_damage_anywhere_is_noticed_or_harmless(tmp_path):
    path, numbers = tmp_path / "file", np.arange(40.0)
    archive.write(path, "result", {}, {"x": numbers})
    whole = path.read_bytes()
    for position in range(0, len(whole), 3):
        flipped = whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :]
        for damaged in (whole[:position], flipped):
            path.write_bytes(damaged)
            try:
                arrays = archive.read(path, "result")[1]
            except archive.DamagedFileError:
                continue
            np.testing.assert_array_equal(arrays["x"], numbers)


def test_other_kinds_and_later_formats_are_named(tmp_path):
    archive.write(tmp_path / "a", "checkpoint", {}, {})
    with pytest.raises(ValueError, match="checkpoint, not a result"):
        archive.read(tmp_path / "a", "result")
    manifest = json.dumps({"kind": "result", "format": 99}).encode()
    np.savez(tmp_path / "b.npz", manifest=np.frombuffer(manifest, "u1"))
    with pytest.raises(ValueError, match="format 99"):
        archive.read(tmp_path / "b.npz", "result")
