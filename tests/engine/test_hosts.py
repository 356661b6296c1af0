import socket

import numpy as np
import pytest
import xarray as xr
from support import finish, start_python

import advjax as aj

RUN = """
result = aj.run(
    aj.LQR(), aj.QLearning(1.4), over={"dt": [0.1, 0.01, 0.3, 1, 0.03]}, learners=37,
    until=aj.below("policy_error", 1e-3), progress=False, **extra,
)
"""


@pytest.fixture(scope="module")
def expected():
    exec(RUN, scope := {"aj": aj, "extra": {}})
    return scope["result"]


def assert_same(path, expected):
    result = aj.load(path)
    xr.testing.assert_allclose(result.data, expected.data, rtol=1e-9)
    np.testing.assert_allclose(result.parameters, expected.parameters, 1e-7)


def test_two_devices_give_the_same_result(tmp_path, expected):
    code = f"""
import sys, jax, advjax as aj
from advjax.engine.population import Population
used, advance, extra = set(), Population.advance, {{}}
def watching(population, *args, **kwargs):
    used.update(slab.summary.device for slab in population._slabs)
    return advance(population, *args, **kwargs)
Population.advance = watching
{RUN}
assert len(used) == 2
result.save(sys.argv[1])
"""
    finish(start_python(code, tmp_path / "result", JAX_NUM_CPU_DEVICES="2", JAX_PLATFORMS="cpu"))
    assert_same(tmp_path / "result", expected)


def test_two_processes_share_the_cells_and_both_get_the_result(tmp_path, expected):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{listener.getsockname()[1]}"
    code = f"""
import sys, jax, numpy as np, pytest, advjax as aj
rank, folder = int(sys.argv[1]), sys.argv[2]
jax.distributed.initialize(
    "{address}", 2, rank, coordinator_bind_address="{address}",
    cluster_detection_method="deactivate"
)
extra = {{"checkpoint": folder}}
{RUN}
{RUN}
result.save(f"{{folder}}/result{{rank}}")
one = aj.run(aj.LQR(), aj.QLearning(), learners=37, steps=10, progress=False)
assert np.isfinite(one.data.final_policy_error).all()
with pytest.raises(ValueError, match="same arguments"):
    aj.run(aj.LQR(), aj.QLearning(), seed=rank)
"""
    processes = [start_python(code, rank, tmp_path, JAX_PLATFORMS="cpu") for rank in range(2)]
    try:
        list(map(finish, processes))
    finally:
        for process in processes:
            process.kill()
    for rank in range(2):
        assert_same(tmp_path / f"result{rank}", expected)
        with np.load(tmp_path / f"checkpoint-{rank}.npz") as arrays:
            finished = next(a for a in arrays.values() if a.dtype == bool and a.shape == (5,))
        assert np.flatnonzero(finished).tolist() == list(range(rank, 5, 2))
