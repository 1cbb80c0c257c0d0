"""The model's execution over time: a bar for each kernel call, and the memory in use."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter

from workbench.gui import theme
from workbench.gui.widgets import plots
from workbench.gui.widgets.text import tooltip
from workbench.model import wording
from workbench.model.performance import KernelCall, ModelProfile

_AXIS_WIDTH = 64
_CALLS_HEIGHT = 34
_MIN_LABEL_WIDTH = 30


class _CallBars(pg.GraphicsObject):
    """The bars of the calls, with as much of each name as fits."""

    def __init__(self, calls: Sequence[KernelCall], edges: list[float]) -> None:
        super().__init__()
        self._calls, self._edges = calls, edges
        self.selected: str | None = None

    def boundingRect(self) -> QRectF:
        return QRectF(0, 0, self._edges[-1], 1)

    def paint(self, painter: QPainter, *_: object) -> None:
        transform = painter.transform()
        visible = transform.mapRect(self.viewRect())
        painter.resetTransform()
        painter.setFont(plots.small_font())
        for call, start in zip(self._calls, self._edges, strict=False):
            bar = transform.mapRect(QRectF(start, 0, call.seconds, 1)).intersected(visible)
            if bar.isEmpty():
                continue
            is_selected = call.kernel == self.selected
            bar.setWidth(max(bar.width() - 1, 1))
            painter.fillRect(bar, theme.colour("number" if is_selected else "use"))
            if bar.width() >= _MIN_LABEL_WIDTH:
                room = bar.adjusted(3, 0, -3, 0)
                elide = Qt.TextElideMode.ElideRight
                name = painter.fontMetrics().elidedText(call.kernel, elide, int(room.width()))
                painter.setPen(theme.colour("base" if is_selected else "text"))
                painter.drawText(room, Qt.AlignmentFlag.AlignVCenter, name)


class ExecutionPlot(pg.GraphicsLayoutWidget):
    """The timeline of one run of the model. The wheel zooms, and a double click shows all of it."""

    picked = Signal(str)
    _profile: ModelProfile | None = None
    _bars: _CallBars | None = None

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Kernel calls and memory in use, over one run of the model")
        self._edges = [0.0]
        self.calls = self.addPlot(row=0, col=0, enableMenu=False)
        self.memory = self.addPlot(row=1, col=0, enableMenu=False)
        self.ci.setContentsMargins(4, 6, 12, 2)
        self.calls.hideAxis("bottom")
        self.calls.getAxis("left").setTicks([[(0.5, "Kernels")]])
        self.calls.getAxis("left").setStyle(tickLength=0)
        self.calls.setFixedHeight(_CALLS_HEIGHT)
        self.calls.setYRange(0, 1, padding=0)
        self.memory.setXLink(self.calls)
        for plot in (self.calls, self.memory):
            plot.setMouseEnabled(x=True, y=False)
            plot.hideButtons()
            plot.getAxis("left").setWidth(_AXIS_WIDTH)
        self.scene().sigMouseClicked.connect(self._click)
        self.scene().sigMouseMoved.connect(self._hover)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self._profile and self._bars:
            self._draw(self._profile, self._bars.selected)

    def show_profile(self, profile: ModelProfile, selected: str | None) -> None:
        if profile is not self._profile:
            self._profile = profile
            self._edges = [*(start for start, _ in profile.timeline()), profile.kernel_seconds]
            self._draw(profile, selected)
            self._show_all()
        elif self._bars:
            self._bars.selected = selected
            self._bars.update()

    def _draw(self, profile: ModelProfile, selected: str | None) -> None:
        left, bottom = self.memory.getAxis("left"), self.memory.getAxis("bottom")
        plots.apply_theme(self, self.calls.getAxis("left"), left, bottom)
        bottom.setLabel("Time in kernels", units="s", color=theme.colour("text").name())
        self.calls.clear()
        self.memory.clear()
        self._bars = _CallBars(profile.calls, self._edges)
        self._bars.selected = selected
        self.calls.addItem(self._bars)
        peak = profile.peak_bytes or 0
        left.setTicks([[(0, "0"), (peak, wording.size(peak))] if peak else []])
        self.memory.setYRange(0, 1.45 * peak or 1, padding=0)
        if not peak:
            note = pg.TextItem("Memory was not measured.", theme.colour("muted"), anchor=(0.5, 0.5))
            note.setPos(self._edges[-1] / 2, 0.5)
            self.memory.addItem(note, ignoreBounds=True)
            return
        in_use, fill = [call.memory or 0 for call in profile.calls], theme.colour("added-word")
        pen = pg.mkPen(theme.colour("good"))
        self.memory.plot(self._edges, in_use, stepMode="center", fillLevel=0, brush=fill, pen=pen)
        self.memory.addLine(y=peak, pen=pg.mkPen(theme.colour("muted"), dash=[4, 4]))
        at = in_use.index(peak)
        caption = pg.TextItem(
            f"Peak of memory in use, in {profile.calls[at].kernel}",
            color=theme.colour("muted"),
            anchor=(int(self._edges[at] > self._edges[-1] / 2), 0.9),
        )
        caption.setFont(plots.small_font())
        caption.setPos(self._edges[at], peak)
        self.memory.addItem(caption, ignoreBounds=True)

    def _show_all(self) -> None:
        end = self._edges[-1] or 1
        for plot in (self.calls, self.memory):
            plot.setLimits(xMin=0, xMax=end, minXRange=end / 1e5)
        self.calls.setXRange(0, end, padding=0)

    def _call_at(self, position: QPointF) -> KernelCall | None:
        calls = self._profile.calls if self._profile else ()
        index = bisect_right(self._edges, self.calls.vb.mapSceneToView(position).x()) - 1
        return calls[index] if 0 <= index < len(calls) else None

    def _click(self, event: Any) -> None:
        if event.double():
            self._show_all()
        elif call := self._call_at(event.scenePos()):
            self.picked.emit(call.kernel)

    def _hover(self, position: QPointF) -> None:
        call = self._call_at(position)
        text = f"{call.kernel}\n{wording.duration(call.seconds)}" if call else ""
        if call and call.memory is not None:
            text += f", with {wording.size(call.memory)} in use"
        self.setToolTip(tooltip(text))
