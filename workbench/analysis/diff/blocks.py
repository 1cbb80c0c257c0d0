"""The blocks of lines that a diff consists of, and how they are put together."""

from collections.abc import Callable
from typing import Literal

from workbench.analysis.diff.pairing import Pairs

Kind = Literal["same", "edited", "removed", "added"]
Block = tuple[Kind, int, int, int]
"""A kind, the first old and new line from 0, and a count. Edited lines pair off one to one."""


def add_gap(
    blocks: list[Block],
    went: range,
    came: range,
    pairs: Pairs,
    judge: Callable[[int, int], Kind],
) -> None:
    i, j = went.start, came.start
    for next_i, next_j in [*pairs, (went.stop, came.stop)]:
        add_block(blocks, "removed", i, j, next_i - i)
        add_block(blocks, "added", next_i, j, next_j - j)
        if next_i < went.stop:
            add_block(blocks, judge(next_i, next_j), next_i, next_j, 1)
        i, j = next_i + 1, next_j + 1


def add_block(
    blocks: list[Block], kind: Kind, i: int, j: int, count: int, apart: bool = False
) -> None:
    if count and blocks and blocks[-1][0] == kind and not apart:
        _, i, j, earlier = blocks.pop()
        count += earlier
    if count:
        blocks.append((kind, i, j, count))
