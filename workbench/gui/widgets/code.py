"""A view of code that stays quick at hundreds of thousands of lines."""

from PySide6.QtCore import QEvent, QRect, Qt, QTimer, Signal
from PySide6.QtGui import (
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextBlock,
    QTextCursor,
    QTextFormat,
)
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QTextEdit, QWidget

from workbench.gui import theme
from workbench.gui.widgets import syntax

_CHUNK = 200_000
"""Characters put into the document at one turn of the event loop."""


class CodeView(QPlainTextEdit):
    """A view of code with line numbers, which count from 1. It is read-only by default.

    A long text arrives in pieces, so the window stays alive; `loaded` says when it is all there.
    """

    loaded = Signal()

    def __init__(self, name: str, numbered: bool = True) -> None:
        super().__init__()
        self.text = ""
        self._language: str | None = None
        self._placed = 0
        self._wanted: tuple[int, bool] | None = None
        self._marks: dict[str, list[QTextEdit.ExtraSelection]] = {}
        self._gutter = _Gutter(self) if numbered else None
        self._feeder = QTimer(self)
        self._feeder.timeout.connect(self._feed)
        self.setAccessibleName(name)
        self.setFont(theme.code_font())
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setUndoRedoEnabled(False)
        self.setReadOnly(True)
        self.setTextInteractionFlags(
            self.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self.updateRequest.connect(self._update_gutter)
        self.blockCountChanged.connect(self._place_gutter)

    @property
    def line(self) -> int:
        return self.textCursor().blockNumber() + 1

    @property
    def loading(self) -> bool:
        return self._feeder.isActive()

    def show_code(self, text: str, language: str | None, keep_scroll: bool = False) -> None:
        if (text, language) == (self.text, self._language) and self.isReadOnly():
            return
        top = self.firstVisibleBlock().blockNumber() + 1
        self._wanted = (top, False) if keep_scroll else None
        self.text, self._language, self._placed = text, language, _CHUNK
        self._marks.clear()
        self.setExtraSelections([])
        self._feeder.start()  # It is `loading` while the new text moves the cursor.
        self.setPlainText(text[:_CHUNK])
        self._check_loaded()

    def go_to(self, line: int) -> None:
        """Put the cursor on a line, mark it and bring it into view."""
        self._wanted = (line, True)
        self._reach_wanted()

    def mark_lines(self, layer: str, lines: list[int], colour: str) -> None:
        """Tint whole lines. Each layer replaces only its own earlier marks."""
        blocks = (self.document().findBlockByNumber(line - 1) for line in lines)
        self.mark(layer, [QTextCursor(block) for block in blocks if block.isValid()], colour)

    def mark(self, layer: str, cursors: list[QTextCursor], colour: str) -> None:
        """Tint what each cursor selects, or its line if it selects nothing."""
        marks = self._marks[layer] = []
        for cursor in cursors:
            mark = QTextEdit.ExtraSelection()
            mark.cursor = cursor
            mark.format.setBackground(theme.colour(colour))
            mark.format.setProperty(
                QTextFormat.Property.FullWidthSelection, not cursor.hasSelection()
            )
            marks.append(mark)
        self.setExtraSelections([mark for marks in self._marks.values() for mark in marks])

    def visible_blocks(self) -> list[tuple[QTextBlock, int]]:
        """Each line in view, with the y of its top."""
        found = []
        block = self.firstVisibleBlock()
        top = self.blockBoundingGeometry(block).translated(self.contentOffset()).top()
        while block.isValid() and top <= self.viewport().height():
            found.append((block, round(top)))
            top += self.blockBoundingRect(block).height()
            block = block.next()
        return found

    def gutter_text(self, line: int) -> str:
        return str(line)

    def paintEvent(self, event: QPaintEvent) -> None:
        for block, _ in self.visible_blocks() if self._language else ():
            stamp = hash((block.text(), theme.is_dark())) % 2**31
            if block.userState() != stamp:
                block.setUserState(stamp)
                block.layout().setFormats(syntax.formats(block.text(), str(self._language)))
                self.document().markContentsDirty(block.position(), block.length())
        super().paintEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._place_gutter()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.FontChange:
            self._place_gutter()

    def _feed(self) -> None:
        cursor = QTextCursor(self.document())
        cursor.movePosition(QTextCursor.MoveOperation.End)
        cursor.insertText(self.text[self._placed : self._placed + _CHUNK])
        self._placed += _CHUNK
        self._check_loaded()

    def _check_loaded(self) -> None:
        if self._placed >= len(self.text):
            self._feeder.stop()
        self._reach_wanted()
        if not self.loading:
            self.loaded.emit()

    def _reach_wanted(self) -> None:
        if self._wanted is None or (self.loading and self._wanted[0] + 100 > self.blockCount()):
            return
        (line, select), self._wanted = self._wanted, None
        line = max(min(line, self.blockCount()), 1)
        if not select:
            self.verticalScrollBar().setValue(line - 1)
            return
        in_view = any(block.blockNumber() == line - 1 for block, _ in self.visible_blocks()[:-1])
        self.setTextCursor(QTextCursor(self.document().findBlockByNumber(line - 1)))
        self.mark_lines("line", [line], "info-fill")
        if not in_view:
            self.centerCursor()

    def _update_gutter(self, rect: QRect, dy: int) -> None:
        if self._gutter:
            self._gutter.update()

    def _place_gutter(self) -> None:
        if self._gutter:
            digits = max(len(str(self.blockCount())), 3)
            width = self.fontMetrics().horizontalAdvance("9" * digits) + 14
            self.setViewportMargins(width, 0, 0, 0)
            self._gutter.setGeometry(0, 0, width, self.viewport().height())


class _Gutter(QWidget):
    """The margin in which a CodeView paints its line numbers."""

    def __init__(self, view: CodeView) -> None:
        super().__init__(view)

    def paintEvent(self, event: QPaintEvent) -> None:
        view = self.parent()
        assert isinstance(view, CodeView)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colour("stripe"))
            painter.setPen(theme.colour("muted"))
            painter.setFont(view.font())
            for block, top in view.visible_blocks():
                place = QRect(0, top, self.width() - 7, view.fontMetrics().height())
                text = view.gutter_text(block.blockNumber() + 1)
                painter.drawText(place, Qt.AlignmentFlag.AlignRight, text)
