"""A line with abbreviated parts, and the mapping between its columns and the exact text's."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import Literal, NamedTuple

Columns = tuple[int, int]
"""The start and end of a part of a line."""

AbbreviationKind = Literal["integer", "type", "constant", "region"]


class Replacement(NamedTuple):
    """A text to show in place of some columns. It may also stand for the columns `also`."""

    start: int
    end: int
    text: str
    also: Columns = (0, 0)


class Abbreviation(NamedTuple):
    """One expression in its short form, such as `64` for `T.int64(64)`.

    `hidden` is what the short form leaves out, here `int64`. To tell whether that changed, the
    abbreviations of two lines are matched by their `key`.
    """

    kind: AbbreviationKind
    start: int
    end: int
    replacements: tuple[Replacement, ...]
    key: str = ""
    hidden: str = ""


class CompactLine:
    """A line in its compact form. `text` is what to show."""

    def __init__(self, exact: str, abbreviations: Iterable[Abbreviation] = ()) -> None:
        self._abbreviations = list(abbreviations)
        self._placed: list[tuple[Replacement, int]] = []
        parts, done, length = [], 0, 0
        for each in sorted(r for a in self._abbreviations for r in a.replacements):
            if each.start >= done:  # Otherwise it is inside a folded region.
                length += each.start - done
                self._placed.append((each, length))
                parts += [exact[done : each.start], each.text]
                done, length = each.end, length + len(each.text)
        self.text = "".join(parts) + exact[done:]

    def shown(self, start: int, end: int) -> Columns:
        """Where some columns of the exact text are shown. It is empty if they are left out."""
        return self._shown_column(start, is_end=False), self._shown_column(end, is_end=True)

    def marks(self, exact: list[Columns]) -> list[Columns]:
        """The columns to mark, in order, for marks in the exact text."""
        found = [self.shown(*mark) for mark in exact]
        for each, place in self._placed:
            if each.also[1] and any(a < each.also[1] and each.also[0] < b for a, b in exact):
                found.append((place, place + len(each.text)))
        joined: list[Columns] = []
        for start, end in sorted(mark for mark in found if mark[0] < mark[1]):
            if joined and start <= joined[-1][1]:
                joined[-1] = (joined[-1][0], max(joined[-1][1], end))
            else:
                joined.append((start, end))
        return joined

    def exact(self, start: int, end: int) -> Columns:
        """The exact columns of some that are shown, with all of any abbreviation that they cut."""
        first = self._exact_column(start, is_end=False)
        last = max(self._exact_column(end, is_end=True), first)
        for each in self._abbreviations if start < end else ():
            if each.start < last and first < each.end:
                first, last = min(first, each.start), max(last, each.end)
        return first, last

    def _shown_column(self, column: int, is_end: bool) -> int:
        after = bisect_left(self._placed, column, key=lambda placed: placed[0].start)
        if not after:
            return column
        each, place = self._placed[after - 1]
        if column < each.end:
            return place + len(each.text) if is_end else place
        return place + len(each.text) + column - each.end

    def _exact_column(self, column: int, is_end: bool) -> int:
        """Text that is left out at this very column falls outside the range."""
        search = bisect_left if is_end else bisect_right
        after = search(self._placed, column, key=lambda placed: placed[1])
        if not after:
            return column
        each, place = self._placed[after - 1]
        if column < place + len(each.text):
            return each.end if is_end else each.start
        return each.end + column - place - len(each.text)
