"""Bisection and list reduction.

Both keep the number of tests low, since each costs a run or a build.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def boundary(count: int, is_right: Callable[[int], bool | None]) -> tuple[int, int | None]:
    """Find the last correct stage and the first wrong one, among stages 0 to `count`.

    Stage 0 is assumed correct. `is_right` returns None for a stage that cannot be checked, and all
    stages between the two results are of that kind. The last stage is tested first, so a correct
    pipeline costs one test.
    """
    right, wrong = 0, None
    open_ = list(range(1, count + 1))
    stage = count
    while open_:
        verdict = is_right(stage)
        if verdict is None:
            open_.remove(stage)
        elif verdict:
            right, open_ = stage, [other for other in open_ if other > stage]
        else:
            wrong, open_ = stage, [other for other in open_ if other < stage]
        stage = open_[len(open_) // 2] if open_ else 0
    return right, wrong


def minimal(items: Sequence[Item], holds: Callable[[list[Item]], bool]) -> list[Item]:
    """Find a subset of `items` for which `holds` is true, and false once any one item is removed.

    `holds` must be true for the whole list. Large removals are tried first, starting with all
    items.
    """
    kept, size = list(items), len(items)
    while kept:
        start, before = 0, len(kept)
        while start < len(kept):
            rest = kept[:start] + kept[start + size :]
            if holds(rest):
                kept = rest
            else:
                start += size
        if size == 1 and len(kept) == before:
            break
        size = (min(size, len(kept)) + 1) // 2
    return kept
