"""What the pointer and the keys do on the timeline."""

from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QToolTip

from workbench.gui.panels.timeline import totals
from workbench.gui.panels.timeline.extent import TimeRange
from workbench.gui.panels.timeline.plot import TimelinePlot
from workbench.gui.widgets.text import tooltip
from workbench.model.run import Span

ZOOM_STEP = 1.5
_PAN_STEP = 0.15
_NOTCH = 120
"""Qt's angle for one notch of a wheel."""
_Key = Qt.Key
_ACROSS = {_Key.Key_Left: -1, _Key.Key_Right: 1}


class TimelineView(TimelinePlot):
    """A TimelinePlot that handles the pointer and the keys.

    `picked` carries the index of a span, or None for the whole run.
    """

    picked = Signal(object)
    menu_requested = Signal(QPoint)

    def __init__(self) -> None:
        super().__init__()
        self._press: QPoint | None = None
        self._grabbed: float | None = None
        self._panning = False
        self.setAccessibleName("Timeline")

    def zoom(self, factor: float, around: float | None = None) -> None:
        """By default around the selected pass, if that is in view."""
        extent, lanes, span = self.extent, self.spans.lanes, self.spans.selected
        if around is None:
            around = sum(lanes.extent_of(span) if lanes and span else extent) / 2
            around = around if extent.start <= around <= extent.end else sum(extent) / 2
        self.show_extent(extent.zoomed(factor, around))

    def frame(self, span: Span | None) -> None:
        """Fill the view with a span, or with the whole run."""
        lanes = self.spans.lanes
        self.show_extent(lanes.extent_of(span).padded(0.05) if lanes and span else None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        across, along = event.angleDelta().x(), event.angleDelta().y()
        if abs(across) > abs(along) or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._pan(-(across or along) / _NOTCH)
        else:
            self.zoom(ZOOM_STEP ** (along / _NOTCH), self.spans.time_at(event.position().x()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.RightButton:
            return
        self._press, self._grabbed = event.position().toPoint(), None
        shifted = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        self._panning = shifted or event.button() == Qt.MouseButton.MiddleButton

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        if self._press is None:
            self._hover(point)
            return
        if self._grabbed is None:
            if abs((point - self._press).x()) < QApplication.startDragDistance():
                return
            self._grabbed = self.spans.time_at(self._press.x())
            self.spans.hovered = self.second.hovered = None
            QToolTip.hideText()
            shape = Qt.CursorShape
            self.viewport().setCursor(
                shape.ClosedHandCursor if self._panning else shape.SizeHorCursor
            )
        reached = self.spans.time_at(point.x())
        if self._panning:
            self.show_extent(self.extent.moved(self._grabbed - reached))
        else:
            self._total(TimeRange(*sorted((self._grabbed, reached))), self._press)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._press is not None and self._grabbed is None:
            self._click(self._press)
        self._press = None
        self.viewport().unsetCursor()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        lanes, span = self.item_at(point).lanes, self.span_at(point)
        self.show_extent(lanes.extent_of(span).padded(0.05) if lanes and span else None)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        point = event.pos()
        by_pointer = event.reason() == QContextMenuEvent.Reason.Mouse
        if by_pointer and self.item_at(point) is self.spans and (span := self.span_at(point)):
            self.picked.emit(span.index)
        self.menu_requested.emit(event.globalPos())

    def leaveEvent(self, event: QEvent) -> None:
        self.spans.hovered = self.second.hovered = None
        self.viewport().update()

    def viewportEvent(self, event: QEvent) -> bool:
        # The scene has no tooltips of its own, and would take ours away.
        return event.type() == QEvent.Type.ToolTip or bool(super().viewportEvent(event))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = _Key(event.key())
        if key in _ACROSS and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._pan(_ACROSS[key])
        elif key in (*_ACROSS, _Key.Key_Up, _Key.Key_Down):
            if (index := self._neighbour(key)) is not None:
                self.picked.emit(index)
        elif key in (_Key.Key_Plus, _Key.Key_Equal):
            self.zoom(ZOOM_STEP)
        elif key == _Key.Key_Minus:
            self.zoom(1 / ZOOM_STEP)
        elif key in (_Key.Key_F, _Key.Key_Return, _Key.Key_Enter):
            if self.totalled and self.spans.lanes:
                self.show_extent(self.totalled.extent(self.spans.lanes).padded(0.05))
            else:
                self.frame(self.spans.selected)
        elif key == _Key.Key_Space and self.spans.selected:
            self.toggle_fold(self.spans.selected)
        elif key in (_Key.Key_0, _Key.Key_Home):
            self.frame(None)
        elif key == _Key.Key_Escape and self.totalled:
            self.show_total(None)
        elif key == _Key.Key_Escape:
            self.picked.emit(None)
        else:
            event.ignore()

    def _click(self, point: QPoint) -> None:
        span = self.span_at(point)
        if self.item_at(point) is self.second and span:
            return
        if span and self.spans.is_on_fold_arrow(span, point.x()):
            self.toggle_fold(span)
        elif self.totalled and not span:
            self.show_total(None)
        else:
            self.show_total(None)
            self.picked.emit(span.index if span else None)

    def _total(self, dragged: TimeRange, start: QPoint) -> None:
        """A drag that starts on a pass inside a step totals that level. Any other totals steps."""
        span = self.span_at(start) if self.item_at(start) is self.spans else None
        depth = span.depth if span and span.role in ("inner", "foreign") else None
        if self.spans.lanes:
            self.show_total(totals.passes_in(self.spans.lanes, dragged, depth))

    def _pan(self, steps: float) -> None:
        self.show_extent(self.extent.moved(steps * _PAN_STEP * self.extent.length))

    def _neighbour(self, key: Qt.Key) -> int | None:
        lanes, span = self.spans.lanes, self.spans.selected
        if lanes is None or not lanes.rows:
            return None
        if span is None:
            return int(lanes.rows[0].indexes[-1 if key == _Key.Key_Left else 0])
        if key in _ACROSS:
            return lanes.beside(span, _ACROSS[key])
        return span.parent if key == _Key.Key_Up else lanes.first_child(span)

    def _hover(self, point: QPoint) -> None:
        item, span = self.item_at(point), self.span_at(point)
        self.spans.hovered = self.second.hovered = None
        item.hovered = span
        moment = self.spans.time_at(point.x())
        readings = [track.reading(moment) for track in self.tracks.values()]
        text = "\n".join(filter(None, [self.describe(item, span) if span else "", *readings]))
        QToolTip.showText(self.mapToGlobal(point), tooltip(text), self)
        self.viewport().update()
