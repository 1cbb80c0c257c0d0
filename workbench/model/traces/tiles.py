"""The valid decisions of a tiling. They can be too many to list, so they go factor by factor."""

import math

from workbench.model.traces import kinds
from workbench.model.traces.trace import Instruction

_MAX_EXTENT = 2**31


def choices(instruction: Instruction, factors: list[int], position: int) -> dict[int, list[int]]:
    """For each value that one factor may take, the valid decision nearest to `factors`."""
    extent = math.prod(factors)
    if not 0 < extent <= _MAX_EXTENT:
        return {}
    small = [n for n in range(1, math.isqrt(extent) + 1) if extent % n == 0]
    divisors = sorted({*small, *(extent // n for n in small)})
    nearest = {value: _with_factor(factors, position, value) for value in divisors}
    return {value: tile for value, tile in nearest.items() if _allowed(instruction, tile)}


def _with_factor(factors: list[int], position: int, value: int) -> list[int]:
    """Set one factor, changing the others as little as possible, inner ones first.

    The outermost takes the remainder.
    """
    left = math.prod(factors) // value
    result = list(factors)
    result[position] = value
    others = [n for n in range(len(factors)) if n != position]
    for other in reversed(others):
        result[other] = left if other == others[0] else math.gcd(factors[other], left)
        left //= result[other]
    return result if left == 1 else []


def _allowed(instruction: Instruction, factors: list[int]) -> bool:
    attrs = instruction.named_attrs()
    if not factors:
        return False
    if instruction.kind == kinds.PERFECT_TILE:
        return bool(
            attrs["max_innermost_factor"] == -1 or factors[-1] <= attrs["max_innermost_factor"]
        )
    return bool(math.prod(factors[attrs["partition_pos"] :]) % attrs["innerpart_factor"] == 0)
