"""How well, and how soon, the deep learners control plants: `python -m benchmarks.control PART`."""

import json
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import advjax as aj
from advjax.core.archive import writable_folder
from advjax.plot.style import COLOURS, new_figure, save
from benchmarks.control_plants import PLANTS
from benchmarks.harness import ROOT

STEPS, SOLVED, GYM_SCALE = 5000, -160, 200
DTS = (0.05, 1e-2, 1e-3, 1e-5, 1e-8, 0)
TORQUES = {"three torques": aj.Choices([-2, 0, 2]), "any torque": aj.Box(-2, 2)}
ADVANTAGE, Q = aj.DeepAdvantageUpdating(), aj.DeepQLearning()
REJAX = {"num_envs": 25, "batch_size": 128, "learning_rate": 1e-3, "polyak": 0.9}

Cases = Iterator[tuple[str, tuple[Any, Any], dict[str, Any]]]


def pendulum() -> Cases:
    """Each dt, from random states."""
    for name, actions in TORQUES.items():
        for learner in (ADVANTAGE, Q):
            for dt in DTS[: -1 if learner is Q else None]:
                label = f"{type(learner).__name__}, {name}, dt = {dt:g}"
                yield label, (aj.Pendulum(actions=actions, dt=dt), learner), {"steps": STEPS}
        options = {"steps": STEPS, "experience": aj.RandomStates()}
        yield f"uniform states, {name}", (aj.Pendulum(actions=actions, dt=0), ADVANTAGE), options


def trajectories() -> Cases:
    options = {"seconds": 180, "experience": aj.Trajectories()}
    plants = {name: aj.Pendulum(actions=actions) for name, actions in TORQUES.items()}
    for name, plant in {**plants, "cart-pole": aj.CartPole()}.items():
        for dt in (1e-2, 1e-3, 1e-4):
            yield f"{name}, dt = {dt:g}", (plant.replace(dt=dt), ADVANTAGE), options


def optima() -> Cases:
    for name, make in PLANTS.items():
        known = make()
        yield name, (known.plant, ADVANTAGE), {"steps": STEPS, "metrics": known.errors}
    yield "MountainCar", (aj.MountainCar(dt=1e-4), ADVANTAGE), {"steps": STEPS}


def measure(parts: tuple[Any, Any], options: dict[str, Any], seeds: int) -> dict[str, Any]:
    began = time.perf_counter()
    result = aj.run(*parts, learners=seeds, record=1, progress=False, **options)
    finals = {name: result.data[f"final_{name}"].values.tolist() for name in result.metrics}
    if isinstance(parts[0], aj.Pendulum):
        finals["score"] = [GYM_SCALE * rate for rate in finals.pop("reward_per_second")]
    return {"seconds": time.perf_counter() - began, **finals}


def rejax(seeds: int, python: Path) -> dict[str, Any]:
    """Both learn from trajectories at dt = 0.002, and both times include compiling."""
    plant = aj.Pendulum(actions=TORQUES["three torques"], dt=0.002)
    ours = measure((plant, ADVANTAGE), {"seconds": 180, "experience": aj.Trajectories()}, seeds)
    request = json.dumps({"dt": 0.002, "seconds": 2400, "seeds": seeds, **REJAX})
    command = [str(python), "-m", "benchmarks.control_rejax", request]
    theirs = json.loads(subprocess.check_output(command, cwd=ROOT).splitlines()[-1])
    return {"advjax": ours, "rejax": {"seconds": theirs["seconds"], "score": theirs["scores"]}}


def line(name: str, record: dict[str, Any]) -> str:
    """The time, and each metric's median with its range over seeds."""
    parts = [f"{name}: {len([*record.values()][-1])} seeds in {record['seconds']:.1f} s"]
    for metric, values in record.items():
        if metric not in ("seconds", "bellman_error"):
            low, middle, high = np.quantile(values, [0, 0.5, 1])
            parts.append(f"{metric} {middle:.4g} ({low:.4g} to {high:.4g})")
    if "score" in record:
        parts.append(f"{np.sum(np.array(record['score']) >= SOLVED)} solved")
    return ", ".join(parts)


def draw(records: dict[str, Any], path: Path) -> None:
    figure, axes = new_figure(1, 2, (9.5, 3.8), for_file=True, sharey=True)
    for ax, name in zip(axes, TORQUES, strict=True):
        for learner, colour, shift in zip((ADVANTAGE, Q), COLOURS, (-0.06, 0.06), strict=False):
            label = type(learner).__name__
            found = (records.get(f"{label}, {name}, dt = {dt:g}") for dt in DTS)
            scores = {place + shift: each["score"] for place, each in enumerate(found) if each}
            for place, seeds in scores.items():
                ax.plot([place] * len(seeds), seeds, ".", color=colour, alpha=0.35)
            ax.plot([*scores], [*map(np.median, scores.values())], color=colour, label=label)
        ax.axhline(SOLVED, color="grey", linestyle=":", label=f"solved: {SOLVED}")
        ax.set_xticks(range(len(DTS)), [f"{dt:g}" for dt in DTS])
        ax.set(title=f"Pendulum, {name}", xlabel="dt (seconds)", yscale="symlog")
    ticks = [-130, -200, -500, -1000, -2000, -5000]
    axes[0].set_yticks(ticks, map(str, ticks))
    axes[0].set(ylabel="10 s return: each seed, and the median", ylim=(-7000, -120))
    axes[0].legend(frameon=False, loc="lower left")
    save(figure, path)


def main(
    part: Annotated[str, typer.Argument(help="pendulum, trajectories, optima or rejax")],
    seeds: int = 16,
    only: Annotated[str, typer.Option(help="Only the cases whose name matches this.")] = "",
    out: Path = Path("results/benchmarks"),
    peers: Annotated[Path, typer.Option(help="A Python that has rejax.")] = ROOT
    / ".venv-rejax/bin/python",
) -> None:
    """Results are added to those already in the folder, so a part can be run in pieces."""
    suites = {suite.__name__: suite for suite in (pendulum, trajectories, optima)}
    if part not in (*suites, "rejax"):
        raise typer.BadParameter(f"no part called {part}; choose from {[*suites, 'rejax']}")
    if part == "rejax" and not peers.exists():
        raise typer.BadParameter(f"{peers} does not exist; run benchmarks/install-peers")
    path = writable_folder("--out", out) / f"control-{part}.json"
    records = json.loads(path.read_text()) if path.exists() else {}
    if part == "rejax":
        found: Any = rejax(seeds, peers).items()
    else:
        found = ((n, measure(p, o, seeds)) for n, p, o in suites[part]() if re.search(only, n))
    for name, record in found:
        print(line(name, record), flush=True)
        records[name] = record
        path.write_text(json.dumps(records, indent=1))
    if part == "pendulum":
        draw(records, path.with_suffix(".png"))


if __name__ == "__main__":
    typer.run(main)
