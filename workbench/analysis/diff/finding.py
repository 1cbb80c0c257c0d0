"""Finds text in a diff, folded or not, without going through its rows."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Literal

from workbench.analysis.diff.blocks import Kind
from workbench.analysis.diff.functions import FunctionDiff

Place = tuple[int, int]
"""The old and the new line of a row, from 0. Rows are in the order of their places."""
Hit = tuple[Place, Kind]


class DiffSearch:
    """A case-insensitive search in a diff. An unchanged row is matched by its new names."""

    def __init__(self, diff: FunctionDiff) -> None:
        self._sides = (
            _SideMatches(diff, 0, ("removed", "edited")),
            _SideMatches(diff, 1, ("added", "edited", "same")),
        )

    def find(self, needle: str, place: Place, forward: bool) -> Hit | None:
        """The first row from `place` on that has the text, or else the last one before it."""
        found = (
            next((hit for hit in hits if (hit[0] >= place) == forward), None)
            for hits in (side.hits(needle.lower(), place, forward) for side in self._sides)
        )
        return (min if forward else max)(filter(None, found), default=None)


class _SideMatches:
    """The matches of a search on one side of a diff."""

    def __init__(self, diff: FunctionDiff, side: Literal[0, 1], kinds: tuple[Kind, ...]) -> None:
        function = diff.new if side else diff.old
        self._side = side
        self._text = function.text.lower() if function else ""
        self._starts = [0, *accumulate(len(line) + 1 for line in self._text.split("\n"))]
        self._blocks = [block for block in diff.blocks if block[0] in kinds]
        self._firsts = [j if side else i for _, i, j, _ in self._blocks]

    def hits(self, needle: str, place: Place, forward: bool) -> Iterator[Hit]:
        """Outward from the line that this side has at `place`."""
        text, starts, firsts = self._text, self._starts, self._firsts
        last = len(starts) - 2
        line = min(max(place[self._side], 0), last)
        first = firsts[0] if firsts and not forward else 0
        while firsts and first <= line <= last:
            if forward:
                at = text.find(needle, starts[line])
            else:
                at = text.rfind(needle, 0, starts[line + 1])
            if at < 0:
                return
            line = bisect_right(starts, at) - 1
            number = bisect_right(firsts, line) - 1
            kind, i, j, count = self._blocks[number]
            offset = line - firsts[number]
            if 0 <= offset < count:
                old_line = i if kind == "added" else i + offset
                new_line = j if kind == "removed" else j + offset
                yield (old_line, new_line), kind
                line += 1 if forward else -1
            elif forward:
                line = firsts[number + 1] if number + 1 < len(firsts) else last + 1
            else:
                line = min(line - 1, firsts[number] + count - 1)
