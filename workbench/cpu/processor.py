"""What the passes and rules need to know of the target's CPU, and the tile sizes that follow."""

from dataclasses import dataclass
from typing import Any

import tvm
from tvm import tirx
from tvm.target.codegen import target_has_features

ASSUMED_EXTENT = 128
"""Stands for a symbolic extent wherever a cost is estimated."""

_ASSUMED_CORES = 8


@dataclass(frozen=True)
class Processor:
    """The vector registers of an LLVM target, and the number of cores to share work among."""

    vector_bits: int
    registers: int
    cores: int

    @staticmethod
    def of(target: Any = None) -> "Processor":
        """With no target it takes the current one. Without `num-cores`, it assumes several."""
        target = tvm.target.Target(target or tvm.target.Target.current(allow_none=False))
        if target.kind.name != "llvm":
            raise ValueError(f"The CPU passes need an LLVM target, not {target.kind.name}.")
        cores = int(target.attrs.get("num-cores") or _ASSUMED_CORES)
        for feature, bits, registers in (("avx512f", 512, 32), ("avx", 256, 16), ("neon", 128, 32)):
            if target_has_features(feature, target):
                return Processor(bits, registers, cores)
        return Processor(vector_bits=128, registers=16, cores=cores)

    def lanes(self, dtype: Any) -> int:
        """The vector lanes for a dtype.

        Narrow types count as 32 bits, because most arithmetic on them is done in 32.
        """
        return self.vector_bits // max(int(tvm.DataType(str(dtype)).bits), 32)

    def register_tiles(self) -> list[tuple[int, int]]:
        """Each (rows, vectors) of accumulators that leaves registers for the operands."""
        return [
            (rows, vectors)
            for vectors in (1, 2, 3, 4, 8)
            for rows in range(1, 9 if vectors <= 4 else 2)
            if rows * vectors + (vectors if rows > 1 else 0) + 1 <= self.registers
        ]

    def register_tile(self, rows: Any, columns: Any, dtype: Any) -> tuple[int, int]:
        """The rows and columns of the cheapest tile for a product whose result has this size."""
        lanes = self.lanes(dtype)
        height, vectors = min(
            self.register_tiles(),
            key=lambda tile: tiling_cost(tile, rows, -(-estimate(columns) // lanes)),
        )
        return height, vectors * lanes


def tiling_cost(tile: tuple[int, int], rows: Any, vectors: Any) -> float:
    """The relative time of one step of the reduction, over all tiles."""
    height, width = tile
    down = ASSUMED_EXTENT / height if static(rows) is None else -(-int(rows) // height)
    tiles = down * -(-estimate(vectors) // width)
    # Two FMA units with a latency of four cycles need more than eight independent sums.
    return float(tiles * (max(height * width, 9) + 0.5 * (height + width)))


def vector_width(extent: Any, lanes: int, most_vectors: int = 1) -> int:
    """How many elements of an axis to take at once, with no remainder if that can be had."""
    size = static(extent)
    if size is None:
        return lanes
    if size < lanes:
        return max(size, 1)
    widths = [*range(most_vectors * lanes, 0, -lanes), *(n for n in (8, 4) if n < lanes)]
    return next((width for width in widths if size % width == 0), lanes)


def static(extent: Any) -> int | None:
    """The value of an extent, or None if it is symbolic."""
    return int(extent) if isinstance(extent, int | tirx.IntImm) else None


def estimate(*extents: Any) -> int:
    """The product of some extents, with `ASSUMED_EXTENT` for each symbolic one."""
    product = 1
    for extent in extents:
        value = static(extent)
        product *= ASSUMED_EXTENT if value is None else value
    return product
