"""A search box for a CodeView."""

import re
from bisect import bisect_right
from itertools import accumulate, islice

from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QLineEdit, QWidget

from workbench.gui.widgets.buttons import icon_button
from workbench.gui.widgets.code import CodeView, TextPlace
from workbench.gui.widgets.keys import bind_find
from workbench.gui.widgets.layouts import row
from workbench.gui.widgets.text import label

_MAX_MARKED = 500


class FindBar(QWidget):
    """A search box that finds as the user types, ignoring case. Its keys work inside `scope`.

    It searches the exact text, whichever form is shown.
    """

    def __init__(self, view: CodeView, scope: QWidget) -> None:
        super().__init__()
        self._view = view
        self._text = self._lowered = ""
        self._starts = [0]
        self._selected: tuple[TextPlace, QTextCursor] | None = None
        self.field = QLineEdit()
        self.field.setPlaceholderText("Find")
        self.field.setAccessibleName("Find")
        self.field.setClearButtonEnabled(True)
        self.field.setMaximumWidth(200)
        self.count = label(muted=True)
        previous = icon_button("chevron-up", "Previous match (Shift+F3)", lambda: self.step(True))
        following = icon_button("chevron-down", "Next match (F3)", self.step)
        self.setLayout(row(self.count, self.field, previous, following, spacing=2))
        self.field.textChanged.connect(self._search)
        bind_find(scope, self.field, lambda way: self.step(backward=way < 0))
        view.loaded.connect(self._mark)

    def step(self, backward: bool = False) -> None:
        """Select the next match, going round at the end."""
        line, column = self._start()
        self._select_from((line, column if backward else column + 1), backward)

    def _search(self) -> None:
        self._mark()
        self._select_from(self._start(), backward=False)

    def _start(self) -> TextPlace:
        """Where the selection starts. An abbreviation may stand for several matches."""
        if self._selected and self._selected[1] == self._view.textCursor():
            return self._selected[0]
        line, column = self._view.exact_selection()[0]
        return line, column - (not self._view.textCursor().hasSelection())

    def _select_from(self, place: TextPlace, backward: bool) -> None:
        if self._view.text is not self._text:
            self._mark()
        needle, text = self.field.text().lower(), self._lowered
        if not needle:
            return
        offset = max(self._starts[place[0]] + place[1], 0)
        if backward:
            found = text.rfind(needle, 0, offset + len(needle) - 1), text.rfind(needle)
        else:
            found = text.find(needle, offset), text.find(needle)
        if max(found) >= 0:
            place = self._place(found[0] if found[0] >= 0 else found[1])
            if cursor := self._view.cursor_for(place, len(needle)):
                self._selected = place, cursor
                self._view.setTextCursor(cursor)

    def _mark(self) -> None:
        needle = self.field.text().lower()
        if needle and self._view.text is not self._text:
            self._text, self._lowered = self._view.text, self._view.text.lower()
            self._starts = [0, *accumulate(len(line) + 1 for line in self._lowered.split("\n"))]
            self._selected = None
        matches = re.finditer(re.escape(needle), self._lowered) if needle else iter(())
        places = (self._place(match.start()) for match in islice(matches, _MAX_MARKED))
        cursors = (self._view.cursor_for(place, len(needle)) for place in places)
        self._view.mark("find", [cursor for cursor in cursors if cursor], "match")
        self.count.setText(f"{self._lowered.count(needle):,} found" if needle else "")

    def _place(self, offset: int) -> TextPlace:
        line = bisect_right(self._starts, offset) - 1
        return line, offset - self._starts[line]
