"""A search box for a CodeView."""

from PySide6.QtGui import QTextCursor, QTextDocument
from PySide6.QtWidgets import QLineEdit, QWidget

from workbench.gui.widgets.buttons import icon_button
from workbench.gui.widgets.code import CodeView
from workbench.gui.widgets.keys import bind_find
from workbench.gui.widgets.layouts import row
from workbench.gui.widgets.text import label

_MAX_MARKED = 500


class FindBar(QWidget):
    """A search box that finds as the user types, ignoring case. Its keys work inside `scope`."""

    def __init__(self, view: CodeView, scope: QWidget) -> None:
        super().__init__()
        self._view = view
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
        needle, document = self.field.text(), self._view.document()
        flags = QTextDocument.FindFlag.FindBackward if backward else QTextDocument.FindFlag(0)
        found = document.find(needle, self._view.textCursor(), flags)
        if found.isNull():
            found = document.find(needle, document.characterCount() - 1 if backward else 0, flags)
        if not found.isNull():
            self._view.setTextCursor(found)

    def _search(self) -> None:
        cursor = self._view.textCursor()
        cursor.setPosition(cursor.selectionStart())
        self._view.setTextCursor(cursor)
        self._mark()
        self.step()

    def _mark(self) -> None:
        needle, document = self.field.text(), self._view.document()
        total = self._view.toPlainText().lower().count(needle.lower()) if needle else 0
        matches = [QTextCursor(document)]
        for _ in range(min(total, _MAX_MARKED)):
            matches.append(document.find(needle, matches[-1]))
        self._view.mark("find", [match for match in matches if match.hasSelection()], "match")
        self.count.setText(f"{total:,} found" if needle else "")
