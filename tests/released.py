"""The runs whose files are kept in data/. Run as a script, it stores them with today's advjax."""

import sys
from pathlib import Path

import jax.numpy as jnp
import numpy as np

import advjax as aj

POINTS = np.linspace(-0.9, 0.9, 5)
_SMALL = aj.MLP(width=4)
_CLIFF = aj.Plant(
    dynamics=lambda x, u: u,
    reward=lambda x, u: -(x**2),
    states=aj.Box(-1, 1),
    actions=aj.Box(-1, 1),
    terminated=lambda x: jnp.abs(x[0]) > 0.95,
    dt=0.01,
)
RUNS = {
    "sweep": {
        "env": aj.LQR(),
        "learner": aj.AdvantageUpdating(),
        "over": {"dt": [0.1, 1e-3]},
        "steps": 128,
    },
    "tiles": {"env": aj.LQR(), "learner": aj.QLearning(function=aj.CMAC(4)), "steps": 128},
    "plant": {
        "env": _CLIFF,
        "learner": aj.DeepAdvantageUpdating(
            0.04, decay_steps=300, averaging=0.05, residual=0.5, myopic_steps=150, function=_SMALL
        ),
        "exploration": aj.OrnsteinUhlenbeck(0.25),
        "experience": aj.Replay(aj.Trajectories(episode_seconds=5), 0.2, capacity=64),
        "steps": 128,
    },
}


def run(name, **options):
    return aj.run(**RUNS[name], learners=2, record=2, **options)


def _stop_halfway(done):
    if done > 0.6:
        raise ZeroDivisionError


if __name__ == "__main__":
    from advjax.engine import checkpoint

    checkpoint.SECONDS_BETWEEN_SAVES = checkpoint._WORK_PER_SAVE = 0
    for name in RUNS:
        folder, result = Path(sys.argv[1], name), run(name)
        result.save(folder / "result.npz")
        np.save(folder / "policy.npy", result.policy(POINTS))
        try:
            run(name, checkpoint=folder, progress=_stop_halfway)
        except ZeroDivisionError:
            (folder / "checkpoint-0.previous.npz").unlink()
