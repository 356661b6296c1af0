"""The same defaults on plants whose optimum is known, and on the mountain car."""

from collections.abc import Iterator

from benchmarks.control import case
from benchmarks.control_plants import PLANTS
from benchmarks.harness import Case


def cases(quick: bool, on_gpu: bool) -> Iterator[Case]:
    for name in [*PLANTS][: 1 if quick else None]:
        yield case(name, "advjax", "control:known_optimum", quick, name=name)
    yield case("mountain car", "advjax", "control:mountain_car", quick)
