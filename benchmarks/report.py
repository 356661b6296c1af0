"""Writes what was measured: a line of text for each case, JSON, and a plot for each suite."""

import importlib.metadata
import json
import platform
import subprocess
import sys
from pathlib import Path
from typing import Any

import joblib
import psutil

from advjax.plot.style import COLOURS, new_figure, save

HEADING = f"{'':52}{'ns/unit':>11}{'ratio':>8}{'run s':>8}{'compile s':>10}{'MB':>7}  answer"


def machine() -> dict[str, Any]:
    # Asked in a child, so that this process never holds a GPU's memory.
    ask = "import jax; print([device.device_kind for device in jax.local_devices()])"
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    packages = ("advjax", "jax", "jaxlib", "numpy", "numba")
    return {
        "processor": names[0] if names else platform.processor(),
        "cores": joblib.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 1e9),
        "devices": subprocess.check_output([sys.executable, "-c", ask], text=True).strip(),
        "python": platform.python_version(),
        **{name: importlib.metadata.version(name) for name in packages},
    }


def line(record: dict[str, Any]) -> str:
    answer = "" if record["answer"] is None else f"{record['answer']:.6g}"
    verdict = {True: " (agrees)", False: " DISAGREES", None: ""}[record["agrees"]]
    return (
        f"{record['group'] + ': ' + record['contender']:52}{record['ns_per_unit']:11,.2f}"
        f"{record['ratio']:8.2f}{record['run_seconds']:8.2f}{record['compile_seconds']:10.2f}"
        f"{record['peak_mb']:7.0f}  {answer}{verdict}"
    )


def write(
    folder: Path, suite: str, hardware: dict[str, Any], records: list[Any], draw: Any = None
) -> None:
    """`draw(records, path)` is the suite's own plot, if it has one."""
    (folder / f"{suite}.json").write_text(
        json.dumps({"machine": hardware, "cases": records}, indent=1)
    )
    (draw or _draw_costs)(records, folder / f"{suite}.png")


def _row_label(record: dict[str, Any]) -> str:
    cold = "" if record["is_repeated"] else ", with compiling"
    return f"{record['group']} (per {record['unit']}{cold})"


def _draw_costs(records: list[Any], path: Path) -> None:
    groups = list(dict.fromkeys(map(_row_label, records)))
    figure, ax = new_figure(size=(9, 1.6 + 0.28 * len(groups)), for_file=True)
    for index, contender in enumerate(dict.fromkeys(r["contender"] for r in records)):
        own = [r for r in records if r["contender"] == contender]
        rows = [groups.index(_row_label(r)) for r in own]
        style = {"color": COLOURS[index % len(COLOURS)], "marker": "osD^vP*X"[index % 8]}
        ax.scatter([r["ns_per_unit"] for r in own], rows, label=contender, **style)
    ax.set(xscale="log", xlabel="nanoseconds for a unit of work", title=path.stem)
    ax.set_yticks(range(len(groups)), groups)
    ax.invert_yaxis()
    ax.grid(alpha=0.3)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    save(figure, path)
