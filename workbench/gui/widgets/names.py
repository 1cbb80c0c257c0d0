"""An editor for a short list of names, with completion."""

from collections.abc import Iterable, Sequence

from PySide6.QtCore import QMimeData, QStringListModel, Qt, QTimer, Signal
from PySide6.QtGui import QDragEnterEvent, QDragLeaveEvent, QDropEvent, QPalette
from PySide6.QtWidgets import QCompleter, QLineEdit, QWidget

from workbench.gui.state.step_edits import holds_passes
from workbench.gui.widgets.buttons import icon_button
from workbench.gui.widgets.layouts import boxed, column, row
from workbench.gui.widgets.text import label


class NameList(QWidget):
    """An editor for a short list of names, with completion. Passes can be dropped on it."""

    added = Signal(str)
    dropped = Signal(QMimeData)
    removed = Signal(str)

    def __init__(self, title: str) -> None:
        super().__init__()
        self.names: tuple[str, ...] = ()
        self._known = QStringListModel(self)
        completer = QCompleter(self._known, self)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        self.field = QLineEdit(placeholderText="Type or drop a pass")
        self.field.setAcceptDrops(False)
        self.setAcceptDrops(True)
        self.setBackgroundRole(QPalette.ColorRole.Highlight)
        self.field.setAccessibleName(f"Add to {title}")
        self.field.setCompleter(completer)
        # The completer writes into the field after it signals, so wait for that.
        completer.activated.connect(lambda: QTimer.singleShot(0, self, self._add))
        self.field.returnPressed.connect(lambda: QTimer.singleShot(0, self, self._add))
        heading = label(title)
        heading.setMinimumWidth(60)
        self._lines: list[QWidget] = []
        self._column = column(row(heading, self.field), spacing=0)
        self.setLayout(self._column)
        self.setFocusProxy(self.field)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if holds_passes(event.mimeData()):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            self._highlight(True)

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self._highlight(False)

    def _highlight(self, on: bool) -> None:
        self.setAutoFillBackground(on)
        self.update()

    def dropEvent(self, event: QDropEvent) -> None:
        self._highlight(False)
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.dropped.emit(event.mimeData())

    def offer(self, known: Iterable[str]) -> None:
        if (ordered := sorted(known)) != self._known.stringList():
            self._known.setStringList(ordered)

    def set_names(self, names: Sequence[str]) -> None:
        if tuple(names) == self.names:
            return
        self.names = tuple(names)
        for line in self._lines:
            line.hide()
            line.deleteLater()
        self._lines = [self._line(name) for name in names]
        for line in self._lines:
            self._column.addWidget(line)

    def _line(self, name: str) -> QWidget:
        text = label(name, elide=True)
        remove = icon_button("close", f"Remove {name}", lambda: self.removed.emit(name))
        return boxed(row(remove, text, spacing=2))

    def _add(self) -> None:
        words = self.field.text().replace(",", " ").split()
        self.field.clear()
        for word in words:
            self.added.emit(word)
