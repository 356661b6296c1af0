"""The steps at which cells may stop, and those at which curves are recorded by default."""

import numpy as np

from advjax.engine.tiles import LONGEST_CALL

SHORTEST_BLOCK = 32
_BLOCKS_PER_DOUBLING = 8


def next_boundary(step: int, shortest: int = SHORTEST_BLOCK) -> int:
    """The first block boundary after `step`.

    Divergence is checked and cells stop only at these, and they depend on nothing else. So a
    cell's result is the same however the work is cut up. Blocks grow with the run, so a cell
    passes its crossing by 32 steps or an eighth at most.
    """
    return _next_multiple(step, min(_stride(step, shortest), LONGEST_CALL))


def block_for_tables(state_bytes: int) -> int:
    """The shortest block in which steps that touch a few entries outweigh one check of them all."""
    return max(SHORTEST_BLOCK, _power_of_two_below(state_bytes // 128))


def default_marks(steps: int, population: int) -> np.ndarray:
    """Eight marks each time the step count doubles: about 200 in a billion steps.

    Early marks are closer together than blocks only where that costs little.
    """
    closest = SHORTEST_BLOCK if population > 2**16 else 8
    shortest = min(closest, _power_of_two_below(steps // 32))
    marks = [0]
    while marks[-1] < steps:
        marks.append(min(steps, _next_multiple(marks[-1], _stride(marks[-1], shortest))))
    return np.array(marks)


def _stride(step: int, shortest: int) -> int:
    return max(shortest, _power_of_two_below(step) // _BLOCKS_PER_DOUBLING)


def _power_of_two_below(number: int) -> int:
    return 1 << max(number.bit_length() - 1, 0)


def _next_multiple(step: int, stride: int) -> int:
    return (step // stride + 1) * stride
