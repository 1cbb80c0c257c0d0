"""Two searches that ask as few questions as they can, since each answer costs a run or a build."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def boundary(count: int, is_right: Callable[[int], bool | None]) -> tuple[int, int | None]:
    """The last right stage and the first wrong one, of stages 0 to `count`; 0 is taken as right.

    `is_right` gives None for a stage that cannot be judged, and every stage between the two is
    such a one. The last stage is asked first, so a pipeline that is right costs one question.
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
    """A part of `items` for which `holds`, and for which it does not with any one taken away.

    It is known to hold for all of them. Large cuts are tried first, starting with everything.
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
