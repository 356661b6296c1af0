"""How a sweep's learners are cut into tiles of fixed shape."""

import math
from typing import NamedTuple

_VECTOR = 8
_CPU_LANES = 64  # a step's temporaries then stay in the first-level cache
_CPU_TILE_BYTES = 2**18
_CPU_TABLE_BYTES = 3 * 2**18  # A step touches little of a table, so the second-level cache will do.
_CPU_SLAB_BYTES = 2**21
_GPU_LANES = 2**18  # enough to fill a large GPU
_GPU_TILE_BYTES = 2**28
LONGEST_CALL = 2**18


class Tiling(NamedTuple):
    """A *group* is up to `lanes` learners of one cell, and a cell has `parts` groups. A *tile* is
    `groups` groups, stepped together under one `vmap`; it has several only if each is a whole cell.
    A *slab* is room for `tiles` tiles, which one compiled call steps in turn.
    """

    parts: int
    lanes: int
    groups: int
    tiles: int

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.tiles, self.groups, self.lanes

    @property
    def trace_size(self) -> int:
        """Room for each group's watched total, at each step of one call."""
        return max(LONGEST_CALL, 64 * self.tiles * self.groups)


def choose_tiling(
    platform: str,
    workers: int,
    cells: int,
    learners: int,
    state_bytes: int,
    is_light: bool = False,
    goes_alone: bool = False,
) -> Tiling:
    """Shapes depend on the number of cells as little as they can, since each shape compiles."""
    state_bytes = max(state_bytes, 1)
    is_cpu = platform == "cpu"
    widest, room = (_CPU_LANES, _CPU_TILE_BYTES) if is_cpu else (_GPU_LANES, _GPU_TILE_BYTES)
    width = max(1, min(widest, room // state_bytes))
    if is_cpu and is_light:
        width = min(widest, 2 * _VECTOR * max(1, _CPU_TABLE_BYTES // (2 * _VECTOR * state_bytes)))
    if is_cpu and goes_alone:
        width = 1

    # Share a population among idle workers, but not in slivers that take as long as the whole.
    sharers = min(math.ceil(workers / cells), math.ceil(learners / max(1, width // 4)))
    lanes = math.ceil(learners / max(math.ceil(learners / width), sharers))
    if lanes > _VECTOR and (width >= _CPU_LANES or (is_light and width % _VECTOR == 0)):
        lanes = _VECTOR * math.ceil(lanes / _VECTOR)
    parts = math.ceil(learners / lanes)

    groups = max(1, width // lanes) if cells > 1 and parts == 1 else 1
    if not is_cpu or width < _CPU_LANES:
        groups = min(groups, 2 ** math.ceil(math.log2(math.ceil(cells * parts / workers))))
    tiles = min(1024, 4096 // groups, _CPU_SLAB_BYTES // (groups * lanes * state_bytes))
    return Tiling(parts, lanes, groups, max(1, tiles) if is_cpu else 1)
