"""What each release stored still opens."""

import shutil

import numpy as np
import pytest
import released
from support import DATA

import advjax as aj

FOLDERS = sorted(path.parent for path in DATA.glob("release-*/*/result.npz"))
each_folder = pytest.mark.parametrize("folder", FOLDERS, ids=lambda f: f"{f.parent.name}-{f.name}")


@each_folder
def test_a_result_gives_the_policy_that_it_gave(folder):
    result = aj.load(folder / "result.npz", env=released.RUNS[folder.name]["env"])
    expected = np.load(folder / "policy.npy")
    np.testing.assert_allclose(result.policy(released.POINTS), expected, atol=1e-4)


@each_folder
def test_a_checkpoint_resumes(folder, tmp_path):
    shutil.copy(folder / "checkpoint-0.npz", tmp_path)
    reports = []
    result = released.run(folder.name, checkpoint=tmp_path, progress=reports.append)
    assert reports[0] == 0.5
    assert (result.data.outcome == "completed").all()
    if folder.name == "sweep":  # The paper's rules, and their draws, never change.
        np.testing.assert_allclose(result.policy(released.POINTS), np.load(folder / "policy.npy"))
