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
from workbench.gui.panels.timeline.lanes import ForeignFolds, Lane, Lanes
from workbench.gui.panels.timeline.looks import SpanStyle
from workbench.gui.panels.timeline.totals import hook_seconds
from workbench.gui.state.marks import TimelineMark
from workbench.gui.widgets.plots import small_font
from workbench.model import wording
from workbench.model.run import Run, Span

_BAR = 4
"""Pixels from which a span is a bar with an outline. A narrower one is a sliver."""
_LABELLED = 26
_FOLDABLE = 50
"""Pixels from which a bar has room for its arrow."""
_FOLD_ARROW = 14
"""The width of the arrow at the start of a pass that ran others on other modules."""
_GRAVITY = ("accent", "warning", "error")


class SpansItem(pg.GraphicsWidget):
    """The graphics item that draws all the spans of a run.

    Its coordinates are pixels. Set its attributes, then call `update`. A second run has a `title`.
    """

    def __init__(self) -> None:
        super().__init__()
        self.lanes: Lanes | None = None
        self.extent = TimeRange(0.0, 1.0)
        self.title = ""
        self.equal_steps = False
        self.marks: dict[int, list[TimelineMark]] = {}
        self.selected: Span | None = None
        self.hovered: Span | None = None
        self._font = small_font()
        self._metrics = QFontMetrics(self._font)
        self.setFlag(self.GraphicsItemFlag.ItemClipsToShape)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    @property
    def scale_x(self) -> float:
        """Pixels to a unit of the axis."""
        return float(max(self.width(), 1) / self.extent.length)

    def time_at(self, x: float) -> float:
        return self.extent.start + x / self.scale_x

    def x_of(self, position: float) -> float:
        """The x position of a point on the axis, clamped to just outside the view."""
        return float(
            min(max((position - self.extent.start) * self.scale_x, -30), self.width() + 30)
        )

    def take_run(self, run: Run, folds: ForeignFolds) -> Lanes:
        """Bring `lanes` up to date with a run."""
        if self.lanes and self.lanes.run is run and self.lanes.folds == folds:
            self.lanes.update()
            return self.lanes
        selected = self.selected if self.lanes and self.lanes.run is run else None
        self.lanes = Lanes(run, folds)
        self.selected = self.lanes.stand_in(selected.index) if selected else None
        self.hovered = None
        return self.lanes

    def is_on_fold_arrow(self, span: Span, x: float) -> bool:
        if self.lanes is None or span.index not in self.lanes.foreign_counts:
            return False
        box = self.box_of(span)
        left = max(box.left(), 0)
        return box.right() - left >= _FOLDABLE and x < left + _FOLD_ARROW + 2

    def span_at(self, point: QPointF) -> Span | None:
        if self.lanes is None:
            return None
        for place, index in reversed(self._flags()):
            if place.contains(point.toPoint()):
                return self.lanes.run.spans[index]
        moment, slack = self.time_at(point.x()), looks.DIAMOND / self.scale_x
        for lane, (top, height) in zip(self.lanes.rows, self._bands(), strict=True):
            if top <= point.y() < top + height:
                found = lane.at(moment, slack)
                return None if found is None else self.lanes.run.spans[found]
        return None

    def box_of(self, span: Span, band: tuple[int, int] | None = None) -> QRectF:
        """Where a span is drawn, cut off just outside the view."""
        assert self.lanes is not None
        top, height = band or self._bands()[span.depth]
        left, right = map(self.x_of, self.lanes.extent_of(span))
        return QRectF(left, top, right - left, max(height - 2, 1))

    def paint(self, painter: QPainter, *_: object) -> None:
        if self.lanes is None:
            return
        painter.setFont(self._font)
        for lane, (top, height) in zip(self.lanes.rows, self._bands(), strict=True):
            self._paint_lane(painter, self.lanes, lane, top, max(height - 2, 1))
        if self.title:
            self._paint_title(painter)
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
        legible = self._metrics.height() + 1
        heights = lane_heights(count, int(self.height()) - 2, legible, self.equal_steps)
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
        lefts = (lane.lefts[seen] - self.extent.start) * self.scale_x
        rights = (lane.rights[seen] - self.extent.start) * self.scale_x
        if lane.hook_ends is not lane.rights:
            self._paint_hooks(painter, lanes, lane, top, height)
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
                    self._paint_label(painter, lanes, lanes.run.spans[index], box)
        skipped = set(lefts[kinds == SpanStyle.SKIPPED].astype(np.int32).tolist())
        looks.draw_diamonds(painter, [QPointF(x, top + height // 2) for x in skipped])

    def _paint_hooks(
        self, painter: QPainter, lanes: Lanes, lane: Lane, top: int, height: int
    ) -> None:
        seen = lane.overlapping(self.extent)
        wide = (lane.hook_ends[seen] - lane.rights[seen]) * self.scale_x >= _BAR
        painter.setPen(theme.colour("muted"))
        for place in (np.flatnonzero(wide) + seen.start).tolist():
            left, right = max(self.x_of(lane.rights[place]), 0), self.x_of(lane.hook_ends[place])
            box = QRectF(left + 1, top, max(right - left - 2, 0), height)
            looks.draw_hooks(painter, [box])
            seconds = hook_seconds(lanes.run.spans[lane.indexes[place]])
            texts = (f"hooks {wording.duration(seconds)}", "hooks")
            fitting = (t for t in texts if self._metrics.horizontalAdvance(t) + 4 < box.width())
            if height + 1 >= self._metrics.height():
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, next(fitting, ""))

    def _paint_label(self, painter: QPainter, lanes: Lanes, span: Span, box: QRectF) -> None:
        """The name and the time, on two lines where the bar is tall enough."""
        metrics, name = self._metrics, looks.caption(span)
        left, room = int(box.left()) + 4, int(box.width()) - 6
        time = "" if span.end is None else wording.duration(span.seconds)
        details = [time]
        count = lanes.foreign_counts.get(span.index)
        if count and box.width() >= _FOLDABLE:
            arrow = "chevron-down" if lanes.folds.is_open(span.index) else "chevron-right"
            place = QRect(left - 2, int(box.top()), _FOLD_ARROW, int(box.height()))
            theme.icon(arrow).paint(painter, place)
            left, room = left + _FOLD_ARROW - 2, room - _FOLD_ARROW + 2
            details.insert(0, f"{time}  ({wording.plural(count, 'pass')} on other modules)".strip())
        if box.height() >= 2 * metrics.height() - 2:
            lines = [name, next((d for d in details if metrics.horizontalAdvance(d) <= room), "")]
            if self.equal_steps and span.index in lanes.columns:
                # A long name takes both lines. The axis has the time.
                lines = self._wrapped(name, room) or lines
        else:
            joined = (f"{name}  {detail}" for detail in details if room > 80)
            lines = [next((t for t in joined if metrics.horizontalAdvance(t) < room), name)]
        spacing = metrics.height() - 1
        baseline = box.center().y() + (metrics.ascent() - metrics.descent() + 1) / 2
        baseline -= spacing * (len(lines) - 1) / 2
        for number, line in enumerate(lines):
            elided = metrics.elidedText(line, Qt.TextElideMode.ElideRight, room)
            painter.drawText(left, int(baseline) + number * spacing, elided)

    def _wrapped(self, name: str, room: int) -> list[str]:
        """A name that does not fit, broken before a capital letter. Empty if it is best whole."""
        width = self._metrics.horizontalAdvance
        breaks = [n for n in range(3, len(name)) if name[n].isupper() and name[n - 1].islower()]
        if not breaks or width(name) <= room:
            return []
        place = max((n for n in breaks if width(name[:n]) <= room), default=breaks[0])
        return [name[:place], name[place:]]

    def _paint_title(self, painter: QPainter) -> None:
        """A rule above the run, and its name in the corner where it hides least."""
        painter.setPen(theme.colour("muted"))
        painter.drawLine(0, 0, int(self.width()), 0)
        metrics = self._metrics
        text = metrics.elidedText(self.title, Qt.TextElideMode.ElideRight, int(self.width() / 3))
        width, height = metrics.horizontalAdvance(text) + 10, metrics.height()
        if self.height() >= 2 * height:
            looks.draw_tag(
                painter, text, QRectF(0, self.height() - height - 1, width, height), "border"
            )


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
