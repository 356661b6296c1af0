import signal

import numpy as np
import pytest
from support import LEARNED

import advjax as aj


def press_ctrl_c_once_past(fraction):
    pressed = []

    def progress(done):
        if done > fraction and not pressed:
            pressed.append(signal.raise_signal(signal.SIGINT))

    return progress


def test_ctrl_c_keeps_what_was_computed():
    over = {"learner": [aj.QLearning(), aj.AdvantageUpdating()], "dt": [0.1, 1e-8]}
    with pytest.raises(KeyboardInterrupt, match="partial_result") as stop:
        aj.run(
            aj.LQR(),
            aj.QLearning(),
            over=over,
            until=LEARNED,
            steps=1e10,
            progress=press_ctrl_c_once_past(0.25),
        )
    result = aj.partial_result()
    assert result is stop.value.result
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert result.data.outcome.values.tolist() == [["learned", "interrupted"], ["interrupted"] * 2]
    cut = result.data.isel(algorithm=0, dt=1)
    whole = aj.run(aj.LQR(1e-8), aj.QLearning(), steps=cut.steps_run.item())
    np.testing.assert_allclose(cut.final_policy_error, whole.data.final_policy_error)
    assert np.isnan(result.data.final_policy_error[1]).all()
    assert "interrupted" in repr(result)


def test_ctrl_c_saves_the_checkpoint(tmp_path):
    call, reports = {"steps": 5000, "checkpoint": tmp_path}, []
    with pytest.raises(aj.Interrupted):
        aj.run(aj.LQR(1e-3), aj.QLearning(), progress=press_ctrl_c_once_past(0.5), **call)
    result = aj.run(aj.LQR(1e-3), aj.QLearning(), progress=reports.append, **call)
    assert reports[0] > 0.5
    assert result.data.identical(aj.run(aj.LQR(1e-3), aj.QLearning(), steps=5000).data)


def test_the_bar_shows_time_left_and_changes_nothing(capsys, monkeypatch):
    from tqdm import tqdm

    init = tqdm.__init__
    monkeypatch.setattr(
        tqdm, "__init__", lambda bar, **k: init(bar, **k | {"delay": 0, "mininterval": 0})
    )
    quiet = aj.run(aj.LQR(), aj.QLearning(), progress=False)
    assert not capsys.readouterr().err
    assert aj.run(aj.LQR(), aj.QLearning()).data.identical(quiet.data)
    assert " left" in capsys.readouterr().err
