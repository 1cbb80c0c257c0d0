"""Draws all spans as one item, in a time that depends on the pixels and hardly on the spans."""

from itertools import accumulate

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QFontMetrics, QImage, QPainter, QPen
from PySide6.QtWidgets import QSizePolicy

from workbench.gui import theme
from workbench.gui.panels.timeline import looks
from workbench.gui.panels.timeline.extent import TimeRange, lane_heights
from workbench.gui.panels.timeline.lanes import Lane, Lanes
from workbench.gui.panels.timeline.looks import SpanStyle
from workbench.gui.state.marks import TimelineMark
from workbench.gui.widgets.plots import small_font
from workbench.model import wording
from workbench.model.run import Span

_BAR = 4
"""Pixels from which a span is a bar with an outline. A narrower one is a sliver."""
_LABELLED = 26
_GRAVITY = ("accent", "warning", "error")


class SpansItem(pg.GraphicsWidget):
    """The graphics item that draws all the spans.

    Its coordinates are pixels. Set its attributes, then call `update`.
    """

    def __init__(self) -> None:
        super().__init__()
        self.lanes: Lanes | None = None
        self.extent = TimeRange(0.0, 1.0)
        self.marks: dict[int, list[TimelineMark]] = {}
        self.selected: Span | None = None
        self.hovered: Span | None = None
        self._font = small_font()
        self._metrics = QFontMetrics(self._font)
        self.setFlag(self.GraphicsItemFlag.ItemClipsToShape)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    @property
    def scale_x(self) -> float:
        """Pixels to a second."""
        return float(max(self.width(), 1) / self.extent.length)

    def time_at(self, x: float) -> float:
        return self.extent.start + x / self.scale_x

    def span_at(self, point: QPointF) -> Span | None:
        if self.lanes is None:
            return None
        for place, index in reversed(self._flags()):
            if place.contains(point.toPoint()):
                return self.lanes.run.spans[index]
        moment, slack = self.time_at(point.x()), looks.DIAMOND / self.scale_x
        for lane, (top, height) in zip(self.lanes.rows, self._bands(), strict=True):
            if top <= point.y() < top + height and moment <= self.lanes.now + slack:
                found = lane.at(moment, slack)
                return None if found is None else self.lanes.run.spans[found]
        return None

    def box_of(self, span: Span, band: tuple[int, int] | None = None) -> QRectF:
        """Where a span is drawn, cut off just outside the view."""
        assert self.lanes is not None
        top, height = band or self._bands()[span.depth]
        left, right = (
            min(max((moment - self.extent.start) * self.scale_x, -30), self.width() + 30)
            for moment in self.lanes.extent_of(span)
        )
        return QRectF(left, top, right - left, max(height - 2, 1))

    def paint(self, painter: QPainter, *_: object) -> None:
        if self.lanes is None:
            return
        painter.setFont(self._font)
        for lane, (top, height) in zip(self.lanes.rows, self._bands(), strict=True):
            self._paint_lane(painter, self.lanes, lane, top, max(height - 2, 1))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for span, width in ((self.hovered, 1), (self.selected, 2)):
            if span:
                box = self.box_of(span)
                margin = looks.DIAMOND + 1 if span.reason else max(2 - box.width(), 0)
                painter.setPen(QPen(theme.colour("text"), width))
                painter.drawRect(box.adjusted(-margin, 0, margin, 0))
        for place, index in self._flags():
            tone = max((mark.tone for mark in self.marks[index]), key=_GRAVITY.index)
            looks.draw_flag(painter, tone, place)

    def _bands(self) -> list[tuple[int, int]]:
        """The top and the height of each lane."""
        count = len(self.lanes.rows) if self.lanes else 0
        heights = lane_heights(count, int(self.height()) - 2, self._metrics.height() + 1)
        return list(zip(accumulate(heights, initial=2), heights, strict=False))

    def _flags(self) -> list[tuple[QRect, int]]:
        """A flag at the end of each marked span in view. Of those that would overlap, the last."""
        assert self.lanes is not None
        flags, bands, size = {}, self._bands(), looks.FLAG_SIZE
        for index in self.marks:
            span = self.lanes.run.spans[index]
            start, end = self.lanes.extent_of(span)
            if end >= self.extent.start and start <= self.extent.end:
                box = self.box_of(span, bands[span.depth])
                x = max(
                    min(box.right() - size - 1, self.width() - size), box.center().x() - size / 2
                )
                y = min(max(box.center().y() - size / 2, 0), self.height() - size)
                flags[span.depth, x // size] = (QRect(round(x), round(y), size, size), index)
        return list(flags.values())

    def _paint_lane(
        self, painter: QPainter, lanes: Lanes, lane: Lane, top: int, height: int
    ) -> None:
        seen, width = lane.overlapping(self.extent), max(int(self.width()), 1)
        kinds = lane.looks[seen]
        if not len(kinds):
            return
        lefts = (lane.starts[seen] - self.extent.start) * self.scale_x
        rights = (lane.ends[seen] - self.extent.start) * self.scale_x
        rights[-1] = min(rights[-1], max((lanes.now - self.extent.start) * self.scale_x, lefts[-1]))
        wide = np.flatnonzero(rights - lefts >= _BAR)
        boxes = [
            QRectF(left, top, right - left - 1, height)
            for left, right in zip(
                np.floor(np.maximum(lefts[wide], -2)).tolist(),
                np.floor(np.minimum(rights[wide], width + 2)).tolist(),
                strict=True,
            )
        ]
        bars: dict[int, list[QRectF]] = {}
        for kind, box in zip(kinds[wide].tolist(), boxes, strict=True):
            bars.setdefault(kind, []).append(box)
        for kind, alike in bars.items():
            looks.draw_bars(painter, SpanStyle(kind), alike)
        if len(wide) < len(kinds):
            narrow = kinds.copy()
            narrow[wide] = SpanStyle.SKIPPED
            strip = _slivers(lefts, rights, narrow, width)
            painter.drawImage(QRect(0, top, width, height + 1), strip)
        if height + 1 >= self._metrics.height():
            painter.setPen(theme.colour("text"))
            for index, box in zip(lane.indexes[seen][wide].tolist(), boxes, strict=True):
                if box.width() >= _LABELLED:
                    self._paint_label(painter, lanes.run.spans[index], box)
        skipped = np.unique(lefts[kinds == SpanStyle.SKIPPED].astype(np.int32))
        looks.draw_diamonds(painter, [QPointF(x, top + height // 2) for x in skipped.tolist()])

    def _paint_label(self, painter: QPainter, span: Span, box: QRectF) -> None:
        text, room = looks.caption(span), int(box.width()) - 7
        timed = f"{text}  {wording.duration(span.seconds)}"
        if span.end is not None and room > 80 and self._metrics.horizontalAdvance(timed) < room:
            text = timed
        baseline = box.center().y() + (self._metrics.ascent() - self._metrics.descent() + 1) / 2
        elided = self._metrics.elidedText(text, Qt.TextElideMode.ElideRight, room)
        painter.drawText(int(box.left()) + 5, int(baseline), elided)


def _slivers(
    lefts: NDArray[np.float64], rights: NDArray[np.float64], kinds: NDArray[np.uint8], width: int
) -> QImage:
    """A row of pixels, each coloured for the highest look among the spans that touch it."""
    edges = np.arange(width + 1.0)
    first, past = rights.searchsorted(edges[:-1]), lefts.searchsorted(edges[1:])
    # reduceat takes the maximum between each index and the next, so give it pairs.
    highest = np.maximum.reduceat(np.append(kinds, kinds[:1]), np.stack([first, past], 1).ravel())
    colours = np.array([look and looks.edge_colour(look).rgba() for look in SpanStyle], np.uint32)
    pixels = colours[np.where(first < past, highest[::2], SpanStyle.SKIPPED)]
    return QImage(pixels.tobytes(), width, 1, QImage.Format.Format_ARGB32).copy()
