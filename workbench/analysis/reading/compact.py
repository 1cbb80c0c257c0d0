"""The compact form of a function's lines, alone or opposite another version in a diff.

Lines stay one to one with the exact text.
"""

import re
from collections.abc import Collection
from functools import cached_property

from workbench.analysis.dialects.torchscript import abbreviations as torchscript
from workbench.analysis.dialects.tvmscript import abbreviations as tvmscript
from workbench.analysis.dialects.tvmscript.constants import by_reference
from workbench.analysis.diff.alignment import align, gaps
from workbench.analysis.diff.rows import DiffCell, DiffRows, Row
from workbench.analysis.reading.abbreviations import Abbreviation, AbbreviationKind, CompactLine
from workbench.model.ir import Constant, Function

Cells = tuple[DiffCell | None, DiffCell | None]

_DECORATOR = re.compile(r"^@(\w+)\.", re.MULTILINE)
_MAX_PREAMBLE = 10_000


class CompactForm:
    """The compact form of one function, made a line at a time."""

    def __init__(self, function: Function | None) -> None:
        self._function = function

    def abbreviations(self, line: str) -> list[Abbreviation]:
        match self._function:
            case Function(dialect="tvmscript"):
                return list(tvmscript.abbreviations(line, self._constants))
            case Function(dialect="torchscript"):
                return list(torchscript.abbreviations(line))
        return []

    def line(self, exact: str) -> CompactLine:
        return CompactLine(exact, self.abbreviations(exact))

    @cached_property
    def _constants(self) -> dict[str, Constant]:
        return by_reference(self._function) if self._function else {}


class CompactDiff:
    """The rows of a diff in compact form. Whatever would hide a change is left exact."""

    def __init__(self, diff_rows: DiffRows) -> None:
        self._rows = diff_rows
        self._forms = CompactForm(diff_rows.diff.old), CompactForm(diff_rows.diff.new)
        old, new = diff_rows.diff.old, diff_rows.diff.new
        # A Relax function that became a PrimFunc shares no integer or region with it.
        self._comparable = bool(old and new and _language(old) == _language(new))

    def cells(self, row: Row, needle: str = "") -> Cells:
        """A row is exact if the compact form would hide a match of `needle`."""
        exact = self._rows.cells(row)
        found = [
            form.abbreviations(cell.text) if cell else []
            for form, cell in zip(self._forms, exact, strict=True)
        ]
        kept: set[AbbreviationKind] = set()
        if self._comparable and row[0] != "same":
            kept.add("region")
        if self._comparable and row[0] == "edited" and exact[0] and exact[1]:
            kept |= _hiding_a_change((exact[0].text, exact[1].text), found)
        old, new = (_compact(cell, each, kept) for cell, each in zip(exact, found, strict=True))
        pairs = [(a, b) for a, b in zip(exact, (old, new), strict=True) if a and b]
        if any(a.marks for a, _ in pairs) and not any(b.marks for _, b in pairs):
            return exact
        needle = needle.lower()
        if needle and any(
            a.text.lower().count(needle) > b.text.lower().count(needle) for a, b in pairs
        ):
            return exact
        return old, new


def _language(function: Function) -> str:
    """`R` for a Relax function and `T` for a PrimFunc, by its decorator."""
    found = _DECORATOR.search(function.text, 0, _MAX_PREAMBLE)
    return found[1] if found else ""


def _compact(
    cell: DiffCell | None, found: list[Abbreviation], kept: Collection[AbbreviationKind]
) -> DiffCell | None:
    if cell is None:
        return None
    line = CompactLine(cell.text, (each for each in found if each.kind not in kept))
    return cell._replace(text=line.text, marks=line.marks(cell.marks))


def _hiding_a_change(
    lines: tuple[str, str], found: list[list[Abbreviation]]
) -> set[AbbreviationKind]:
    """The kinds of abbreviation that would hide a difference between the two sides."""
    kinds: set[AbbreviationKind] = set()
    for kind in {each.kind for side in found for each in side}:
        old, new = (
            sorted(each for each in [*side, *tvmscript.plain_integers(line)] if each.kind == kind)
            for line, side in zip(lines, found, strict=True)
        )
        matched = align([each.key for each in old], [each.key for each in new])
        for went, came, count in gaps(matched, len(old), len(new)):
            gone, come = {old[i].hidden for i in went}, {new[j].hidden for j in came}
            stayed = ((old[went.stop + n], new[came.stop + n]) for n in range(count))
            if (gone and come and gone != come) or any(a.hidden != b.hidden for a, b in stayed):
                kinds.add(kind)
    return kinds
