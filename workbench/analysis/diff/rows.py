"""A diff as display rows, with unchanged lines folded, for the window, HTML and the terminal."""

from collections.abc import Container
from functools import cached_property
from typing import Literal, NamedTuple

from workbench.analysis.diff.blocks import Kind
from workbench.analysis.diff.finding import DiffSearch
from workbench.analysis.diff.functions import FunctionDiff
from workbench.analysis.diff.normalizing import lines_of
from workbench.analysis.diff.words import Marks, WordMarks, edit
from workbench.model import wording

CONTEXT = 2
_LEAST_FOLDED = 2
_LONG_LINE = 800
_MARGIN = 80

Row = tuple[Kind | Literal["fold"], int, int, int]
"""A kind, an old and a new line from 0, and for a fold how many lines it hides. A removed row's
new line, like an added row's old one, is only where it would have been."""


class DiffCell(NamedTuple):
    """One side of a row. `number` counts from 1, and `sign` is a space, `-` or `+`."""

    number: int
    sign: str
    text: str
    marks: Marks
    note: str = ""

    def shortened(self) -> "DiffCell":
        """Without the unmarked stretches of a very long line, such as a model's signature."""
        if len(self.text) <= _LONG_LINE:
            return self
        text, marks, done = "", [], 0
        head = _MARGIN if self.marks else _LONG_LINE // 2
        for start, end in [*self.marks, (len(self.text), len(self.text))]:
            gap = self.text[done:start]
            if (left_out := len(gap) - head - _MARGIN) > _MARGIN:
                gap = f"{gap[:head]} … {left_out:,} characters … {gap[-_MARGIN:]}"
            text += gap + self.text[start:end]
            marks.append((len(text) - end + start, len(text)))
            done = end
        return self._replace(text=text, marks=marks[:-1])


class DiffRows:
    """The rows of one function's diff, ready to be shown."""

    def __init__(self, diff: FunctionDiff) -> None:
        self.diff = diff

    @cached_property
    def old_lines(self) -> list[str]:
        return lines_of(self.diff.old)

    @cached_property
    def new_lines(self) -> list[str]:
        return lines_of(self.diff.new)

    @cached_property
    def deepest(self) -> int:
        """The greatest indentation on either side, from a sample if the function is long."""
        lines = self.old_lines + self.new_lines
        return max(len(line) - len(line.lstrip()) for line in lines[:: len(lines) // 5000 + 1])

    @cached_property
    def verdict(self) -> str:
        """How the function changed, with the numbers of removed and added lines."""
        went, came = self.diff.counts()
        return {
            "changed": f"changed, −{went:,} +{came:,}",
            "added": f"added, +{came:,}",
            "removed": f"removed, −{went:,}",
            "renamed": "only renumbered",
            "same": "unchanged",
        }[self.diff.change]

    @cached_property
    def finder(self) -> DiffSearch:
        return DiffSearch(self.diff)

    def rows(self, folded: bool = True, opened: Container[int] = ()) -> list[Row]:
        """`opened` has the first old line of each fold that is to be shown all the same."""
        rows: list[Row] = []
        last = len(self.diff.blocks) - 1
        for place, (kind, i, j, count) in enumerate(self.diff.blocks):
            head = CONTEXT if place > 0 else 0
            tail = CONTEXT if place < last else 0
            hidden = count - head - tail
            if kind == "same" and folded and hidden >= _LEAST_FOLDED and i + head not in opened:
                rows += [(kind, i + n, j + n, 0) for n in range(head)]
                rows.append(("fold", i + head, j + head, hidden))
                rows += [(kind, i + n, j + n, 0) for n in range(count - tail, count)]
            else:
                down, across = kind != "added", kind != "removed"
                rows += [(kind, i + n * down, j + n * across, 0) for n in range(count)]
        return rows

    def cells(self, row: Row) -> tuple[DiffCell | None, DiffCell | None]:
        """The old and the new side of a row that is not a fold."""
        kind, i, j, _ = row
        if kind == "removed":
            return DiffCell(i + 1, "-", self.old_lines[i], []), None
        if kind == "added":
            return None, DiffCell(j + 1, "+", self.new_lines[j], [])
        old, new = self.old_lines[i], self.new_lines[j]
        minus, plus = "-+" if kind == "edited" else "  "
        marks = edit(self.diff, i, old, new) if kind == "edited" else WordMarks([], [])
        return DiffCell(i + 1, minus, old, marks.old), DiffCell(
            j + 1, plus, new, marks.new, marks.note
        )

    def unified(self, row: Row) -> list[DiffCell]:
        """The rows of a unified diff. An unchanged line appears once, with its new names."""
        cells = [cell for cell in self.cells(row) if cell]
        return cells[-1:] if row[0] == "same" else cells

    def patch(self, rows: list[Row]) -> list[str]:
        """Rows as plain text, in the manner of `diff -u`."""
        lines = []
        for row in rows:
            if row[0] == "fold":
                lines.append(f"@@ {fold_text(row)} @@")
            else:
                lines += [
                    c.sign + c.text + (f"  # {c.note}" if c.note else "") for c in self.unified(row)
                ]
        return lines


def fold_text(row: Row) -> str:
    return wording.plural(row[3], "unchanged line")
