"""The pendulum from random states at each dt, beside Q-learning."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from advjax.plot.style import COLOURS, new_figure, save
from benchmarks.control import SOLVED, TORQUES, case
from benchmarks.harness import Case

DTS = (0.05, 1e-2, 1e-3, 1e-5, 1e-8, 0)
LEARNERS = ("DeepAdvantageUpdating", "DeepQLearning")
_JOB = "control:pendulum"


def cases(quick: bool, on_gpu: bool) -> Iterator[Case]:
    for torques in [*TORQUES][: 1 if quick else None]:
        for dt in DTS[: 1 if quick else None]:
            group, plant = f"{torques}, dt = {dt:g}", {"torques": torques, "dt": dt}
            for learner in LEARNERS[: 1 if dt == 0 else None]:
                yield case(group, learner, _JOB, quick, learner=learner, **plant)
            if dt == 0:
                yield case(group, "uniform states", _JOB, quick, experience="RandomStates", **plant)


def draw(records: list[Any], path: Path) -> None:
    figure, axes = new_figure(1, 2, (9.5, 3.8), for_file=True, sharey=True)
    for ax, torques in zip(axes, TORQUES, strict=True):
        for learner, colour, shift in zip(LEARNERS, COLOURS, (-0.06, 0.06), strict=False):
            own = {
                DTS.index(record["options"]["dt"]) + shift: record
                for record in records
                if (record["contender"], record["options"]["torques"]) == (learner, torques)
            }
            for place, record in own.items():
                scores = record["details"]["scores"]
                ax.plot([place] * len(scores), scores, ".", color=colour, alpha=0.35)
            ax.plot([*own], [each["answer"] for each in own.values()], color=colour, label=learner)
        ax.axhline(SOLVED, color="grey", linestyle=":", label=f"solved: {SOLVED}")
        ax.set_xticks(range(len(DTS)), [f"{dt:g}" for dt in DTS])
        ax.set(title=f"Pendulum, {torques}", xlabel="dt (seconds)", yscale="symlog")
    ticks = [-130, -200, -500, -1000, -2000, -5000, -10000]
    axes[0].set_yticks(ticks, map(str, ticks))
    axes[0].set(ylabel="10 s return: each seed, and the median", ylim=(-15000, -120))
    axes[0].legend(frameon=False, loc="lower left")
    save(figure, path)
