"""A view of one printed function, exact or compact, in which names can be pointed at."""

from collections.abc import Container

from PySide6.QtCore import QEvent, QMimeData, QPoint, Qt, Signal
from PySide6.QtGui import QHelpEvent, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QToolTip

from workbench.analysis.reading.abbreviations import CompactLine
from workbench.analysis.reading.compact import CompactForm
from workbench.analysis.reading.symbols import CalleeSymbol, Symbol, SymbolFinder, VariableSymbol
from workbench.gui.widgets.code import CodeView
from workbench.gui.widgets.text import tooltip
from workbench.model.ir import Function


class IRView(CodeView):
    """A CodeView of a function. `text`, line numbers and copying are exact in either form.

    It marks the uses of the variable under the pointer, or else of the one that was last clicked.
    """

    callee_clicked = Signal(str)
    chunk = 40_000

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._function: Function | None = None
        self._callees: Container[str] = ()
        self._compact = False
        self._form = CompactForm(None)
        self._symbols: SymbolFinder | None = None
        self._hovered: Symbol | None = None
        self._clicked: Symbol | None = None
        self.viewport().setMouseTracking(True)
        self.verticalScrollBar().valueChanged.connect(self._mark_uses)
        self.loaded.connect(self._mark_uses)

    def show_function(self, function: Function, callees: Container[str], keep_scroll: bool) -> None:
        """`callees` are the functions that a click may open."""
        self._callees = callees
        if function != self._function:
            self._function, self._form = function, CompactForm(function)
            self._symbols = self._hovered = self._clicked = None
            if function.text == self.text:  # A constant may have another shape.
                self.reload()
            self.show_code(function.text, function.dialect, keep_scroll)

    def set_compact(self, compact: bool) -> None:
        if compact != self._compact:
            self._compact = compact
            self.reload()

    def shown_line(self, exact: str) -> CompactLine:
        return self._form.line(exact) if self._compact else CompactLine(exact)

    def shown_text(self, exact: str) -> str:
        if not self._compact:
            return exact
        return "\n".join(self._form.line(line).text for line in exact.split("\n"))

    def symbol_at(self, point: QPoint) -> Symbol | None:
        cursor = self.cursorForPosition(point)
        rect, text = self.cursorRect(cursor), cursor.block().text()
        near = abs(point.x() - rect.x()) <= self.fontMetrics().horizontalAdvance("0")
        if self._function is None or not near or point.y() > rect.bottom():
            return None
        self._symbols = self._symbols or SymbolFinder(self._function, self.lines)
        column = cursor.positionInBlock() - (point.x() < rect.x())
        return self._symbols.at(cursor.blockNumber(), text, column, self._callees)

    def createMimeDataFromSelection(self) -> QMimeData:
        (first, start), (last, end) = self.exact_selection()
        lines = self.lines[first : last + 1]
        lines[-1] = lines[-1][:end]
        lines[0] = lines[0][start:]
        data = QMimeData()
        data.setText("\n".join(lines))
        return data

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        self._hover(None if event.buttons() else self.symbol_at(event.position().toPoint()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if event.button() == Qt.MouseButton.LeftButton and not self.textCursor().hasSelection():
            self._clicked = self.symbol_at(event.position().toPoint())
            self._mark_uses()
            if isinstance(self._clicked, CalleeSymbol):
                self.callee_clicked.emit(self._clicked.name)

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self._hover(None)
        elif isinstance(event, QHelpEvent):
            symbol = self.symbol_at(event.pos())
            text = self._symbols.describe(symbol, self._compact) if symbol and self._symbols else ""
            QToolTip.showText(event.globalPos(), tooltip(text), self)
            return True
        return super().viewportEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._mark_uses()

    def _hover(self, symbol: Symbol | None) -> None:
        shapes, is_link = Qt.CursorShape, isinstance(symbol, CalleeSymbol)
        self.viewport().setCursor(shapes.PointingHandCursor if is_link else shapes.IBeamCursor)
        if symbol != self._hovered:
            self._hovered = symbol
            self._mark_uses()

    def _mark_uses(self) -> None:
        symbol, cursors = self._hovered or self._clicked, []
        if self._symbols and isinstance(symbol, VariableSymbol):
            cursors = [
                self.cursor_in(block, *use)
                for block, _ in self.visible_blocks()
                for use in self._symbols.uses(symbol, block.blockNumber(), block.text())
            ]
        self.mark("uses", cursors, "use", underlined=True)
