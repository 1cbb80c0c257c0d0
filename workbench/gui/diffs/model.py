"""The diffs of several functions as one list of rows, each function under its own heading."""

import sys
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

from PySide6.QtCore import QAbstractListModel, QObject, Qt

from workbench.analysis.diff.functions import FunctionDiff
from workbench.analysis.diff.rows import DiffRows, Row
from workbench.analysis.reading.compact import CompactDiff
from workbench.analysis.reading.symbols import SymbolFinder
from workbench.gui.widgets.table_model import ROOT, Index


@dataclass(eq=False)
class FunctionSection:
    """The rows of one function. `opened` has the first old line of each fold that is open."""

    diff_rows: DiffRows
    expanded: bool
    opened: set[int] = field(default_factory=set)
    rows: list[Row] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.diff_rows.diff.name

    @cached_property
    def compact(self) -> CompactDiff:
        return CompactDiff(self.diff_rows)

    @cached_property
    def symbols(self) -> dict[bool, SymbolFinder]:
        """The symbols of each side: False is the key of the old side, and True of the new."""
        rows = self.diff_rows
        sides = {False: (rows.diff.old, rows.old_lines), True: (rows.diff.new, rows.new_lines)}
        return {new: SymbolFinder(f, lines) for new, (f, lines) in sides.items() if f}


class DiffModel(QAbstractListModel):
    """The item model of the diffs of several functions.

    `changes` has the first row of each run of changed rows, or the heading that hides them.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.sections: list[FunctionSection] = []
        self.changes: list[int] = []
        self.folded = True
        self._starts = [0]

    def show_diffs(self, diffs: Iterable[FunctionDiff]) -> None:
        """Show these diffs.

        If there are several, a removed or unchanged function starts collapsed.
        """
        self.sections = [
            FunctionSection(DiffRows(d), d.change in ("changed", "added")) for d in diffs
        ]
        if self.sections:
            self.sections[0].expanded = True
        self.rebuild()

    def rebuild(self) -> None:
        """Rebuild the rows after the sections have changed."""
        self.beginResetModel()
        for s in self.sections:
            s.rows = s.diff_rows.rows(self.folded, s.opened) if s.expanded else []
        self._starts = list(accumulate((len(s.rows) + 1 for s in self.sections), initial=0))
        self.changes = []
        for start, section in zip(self._starts, self.sections, strict=False):
            if section.diff_rows.diff.change == "changed" and section.expanded:
                changed = [row[0] not in ("same", "fold") for row in section.rows]
                edges = enumerate(zip([False, *changed], changed, strict=False), start + 1)
                self.changes += [number for number, (was, now) in edges if now and not was]
            elif section.diff_rows.diff.change not in ("same", "renamed"):
                self.changes.append(start)
        self.endResetModel()

    def section(self, name: str | None) -> FunctionSection | None:
        return next((section for section in self.sections if section.name == name), None)

    def at(self, number: int) -> tuple[FunctionSection, Row | None]:
        """The section and row at this position. The row is None for a heading."""
        place = bisect_right(self._starts, number) - 1
        section, offset = self.sections[place], number - self._starts[place]
        return section, section.rows[offset - 1] if offset else None

    def heading(self, section: FunctionSection) -> int:
        return self._starts[self.sections.index(section)]

    def nearest(self, section: FunctionSection, row: Row | None) -> int:
        """The current position of a row, or of the fold that now contains it."""
        ahead = bisect_right(section.rows, row[1:3], key=lambda each: each[1:3]) if row else 0
        return self.heading(section) + ahead

    def uncover(self, section: FunctionSection, line: int, new: bool) -> int:
        """Open whatever hides a line, counted from 0 in the old or the new text; give its row.

        With no line, give the heading. A function with no change to show is then unfolded.
        """
        if line < 0 and section.diff_rows.diff.change in ("same", "renamed"):
            section.expanded = True
            section.opened.add(0)
            self.rebuild()
        elif not section.expanded:
            section.expanded = True
            self.rebuild()
        ahead = bisect_right(section.rows, line, key=lambda row: row[2] if new else row[1])
        if not ahead:
            return self.heading(section)
        kind, i, j, hidden = section.rows[ahead - 1]
        offset = line - (j if new else i)
        if kind == ("removed" if new else "added") or offset >= max(hidden, 1):
            return self.heading(section)
        if kind == "fold":
            section.opened.add(i)
            self.rebuild()
        return self.heading(section) + ahead + offset

    def seek(self, needle: str, number: int, step: int) -> int | None:
        """Uncover the next row that has this text, going round at the end; the previous one for a
        `step` of -1; or for 0 the first from row `number` on.
        """
        if not self.sections:
            return None
        section, row = self.at(number)
        first, forward = self.sections.index(section), step >= 0
        place = (row[1], row[2] + (step > 0 and row[0] != "fold")) if row else (0, 0)
        for turn in range(len(self.sections) + 1):
            section = self.sections[(first + (turn if forward else -turn)) % len(self.sections)]
            if hit := section.diff_rows.finder.find(needle, place, forward):
                (i, j), kind = hit
                return self.uncover(section, i if kind == "removed" else j, kind != "removed")
            place = (0, 0) if forward else (sys.maxsize, sys.maxsize)
        return None

    def text(self, number: int) -> str:
        """A row as part of a patch."""
        section, row = self.at(number)
        if row is None:
            return f"{section.name}: {section.diff_rows.verdict}"
        return "\n".join(section.diff_rows.patch([row]))

    def side_lines(self, number: int, new: bool) -> list[str]:
        """The exact lines that a row has on one side. A fold has those that it hides."""
        section, row = self.at(number)
        if row is None or row[0] == ("removed" if new else "added"):
            return []
        lines = section.diff_rows.new_lines if new else section.diff_rows.old_lines
        first = row[2] if new else row[1]
        return lines[first : first + max(row[3], 1)]

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else self._starts[-1]

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        wanted = index.isValid() and role == Qt.ItemDataRole.AccessibleTextRole
        return self.text(index.row()) if wanted else None
