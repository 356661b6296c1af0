import errno
import functools
import signal
import time

import jax.numpy as jnp
import numpy as np
import pytest
from own_parts import Cart, gain
from support import LEARNED, start_python

import advjax as aj
from advjax.engine import checkpoint, driver

OVER = {"dt": [0.1, 1e-3, 0.03, 1e-4], "epsilon": [0.5, 0.6]}
run = functools.partial(aj.run, aj.LQR(), aj.QLearning(1.4), over=OVER, until=LEARNED, steps=1e6)


@pytest.fixture(scope="module")
def unbroken():
    return run()


@pytest.fixture
def often(monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(checkpoint, "_WORK_PER_SAVE", 0)


def crash_at(fraction):
    def progress(done):
        if done > fraction:
            raise ZeroDivisionError

    return progress


def resumed(folder):
    """The result, and how much of it the checkpoint already held."""
    reports = []
    return run(checkpoint=folder, progress=reports.append), [*reports, 1][0]


def assert_identical(result, unbroken):
    assert result.data.identical(unbroken.data)
    np.testing.assert_array_equal(result.parameters, unbroken.parameters)


@pytest.mark.parametrize("piece_bytes", [2**29, 40_000])
def test_the_same_call_resumes(tmp_path, unbroken, often, monkeypatch, piece_bytes):
    monkeypatch.setattr(driver, "PIECE_BYTES", piece_bytes)
    with pytest.raises(ZeroDivisionError):
        run(checkpoint=tmp_path, progress=crash_at(0.502))
    result, held = resumed(tmp_path)
    assert 0.35 < held < 1
    assert_identical(result, unbroken)
    result, held = resumed(tmp_path)
    assert held == 1
    assert_identical(result, unbroken)


@pytest.mark.parametrize("delay", [0.02, 0.2])
def test_a_kill_at_any_moment_loses_nothing(tmp_path, unbroken, delay):
    code = f"""
import sys, time, advjax as aj
from advjax.engine import checkpoint
from support import LEARNED
checkpoint.SECONDS_BETWEEN_SAVES = checkpoint._WORK_PER_SAVE = 0
def report(done):
    print(flush=True)
    time.sleep(60 * (done == 1))
aj.run(aj.LQR(), aj.QLearning(1.4), over={OVER}, until=LEARNED, steps=1e6,
       checkpoint=sys.argv[1], progress=report)
"""
    with start_python(code, tmp_path) as process:
        for _ in range(3):
            process.stdout.readline()
        time.sleep(delay)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    result, held = resumed(tmp_path)
    assert held > 0
    assert_identical(result, unbroken)


def test_a_cut_off_file_falls_back_on_the_one_before(tmp_path, unbroken, often):
    with pytest.raises(ZeroDivisionError):
        run(checkpoint=tmp_path, progress=crash_at(0.502))
    latest = tmp_path / "checkpoint-0.npz"
    latest.write_bytes(latest.read_bytes()[:5000])
    result, held = resumed(tmp_path)
    assert held > 0.49
    assert_identical(result, unbroken)


def test_a_full_disk_keeps_the_last_good_checkpoint_and_the_run(
    tmp_path, unbroken, often, monkeypatch
):
    def write_until_full(file, **arrays):
        file.write(b"PK")
        raise OSError(errno.ENOSPC, "No space left on device")

    def progress(done):
        if done > 0.502:
            monkeypatch.setattr(np, "savez", write_until_full)

    with pytest.warns(RuntimeWarning, match="No space left"):
        assert_identical(run(checkpoint=tmp_path, progress=progress), unbroken)
    monkeypatch.undo()
    result, held = resumed(tmp_path)
    assert 0.49 < held < 1
    assert_identical(result, unbroken)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"learners": 101}, "learners was 100"),
        ({"steps": 50}, "steps was 40"),
        ({"env": aj.LQR(gamma=0.8)}, "env.gamma was 0.9 and is now 0.8"),
        ({"learner": aj.AdvantageUpdating()}, "learner was QLearning"),
        ({"over": {"dt": [1, 0.2]}}, "over.dt was"),
        ({"until": aj.below("policy_error", 0.5)}, "until was None"),
        ({"dtype": "float32"}, "dtype was float64"),
        ({"record": 3}, "record was"),
        ({"repeats": 2}, "shape was"),
    ],
)
def test_other_settings_are_refused_by_name(tmp_path, change, name):
    call = {"env": aj.LQR(), "learner": aj.QLearning(), "over": {"dt": [1, 0.1]}, "steps": 40}
    aj.run(**call, checkpoint=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(ValueError, match=name):
        aj.run(**call | change, checkpoint=tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_edited_function_is_refused_and_a_rewritten_one_is_not(tmp_path):
    def attempt(cost, metrics=gain):
        class Edited(Cart):
            def step(self, state, action, key):
                return super().step(state, action, key)._replace(reward_rate=-cost(state[0]))

        return aj.run(Edited(), aj.QLearning(), steps=40, metrics=metrics, checkpoint=tmp_path)

    first = attempt(lambda x: x * x)
    assert attempt(lambda x: jnp.abs(x) ** 2).data.identical(first.data)
    with pytest.raises(ValueError, match="env now gives other outputs"):
        attempt(lambda x: x * x + 1e-6 * (x > 0.9))
    with pytest.raises(ValueError, match="metrics now gives other outputs"):
        attempt(lambda x: x * x, lambda env, learner, state: {"gain": state[0]})


def test_an_unusable_folder_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="checkpoint must be a writable folder"):
        run(checkpoint=tmp_path / "file" / "folder")


def test_an_upgrade_excuses_a_change_in_our_rules_but_not_in_the_users(tmp_path, monkeypatch):
    def attempt(env):
        return aj.run(env, aj.QLearning(), steps=40, metrics=gain, checkpoint=tmp_path)

    first, update = attempt(Cart()), aj.QLearning.update
    monkeypatch.setattr(aj.QLearning, "update", lambda *given: 0.9 * update(*given))
    with pytest.raises(ValueError, match="the learner or its exploration now gives other outputs"):
        attempt(Cart())
    monkeypatch.setattr(checkpoint, "__version__", "99")
    assert attempt(Cart()).data.identical(first.data)
    step = Cart.step
    monkeypatch.setattr(Cart, "step", lambda *given: step(*given)._replace(reward_rate=1.0))
    with pytest.raises(ValueError, match="env now gives other outputs"):
        attempt(Cart())


def test_an_upgrade_does_not_excuse_an_edited_learner(tmp_path, monkeypatch):
    class Own(aj.QLearning):
        pass

    aj.run(aj.LQR(), Own(), steps=40, checkpoint=tmp_path)
    monkeypatch.setattr(checkpoint, "__version__", "99")
    Own.update = lambda *given: 0.9 * aj.QLearning.update(*given)
    with pytest.raises(ValueError, match="the learner or its exploration now gives other outputs"):
        aj.run(aj.LQR(), Own(), steps=40, checkpoint=tmp_path)


def test_starting_again_after_damage_is_announced(tmp_path):
    (tmp_path / "checkpoint-0.npz").write_bytes(b"PK")
    with pytest.warns(RuntimeWarning, match="damaged, so the run starts again"):
        assert (run(checkpoint=tmp_path).data.outcome == "learned").all()
