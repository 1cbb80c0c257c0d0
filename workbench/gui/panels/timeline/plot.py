"""The timeline's picture: an axis, the spans of one or two runs and the tracks, over one range."""

import math

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPoint, QRectF, Qt
from PySide6.QtGui import QFontMetrics, QPainter, QResizeEvent

from workbench.gui import theme
from workbench.gui.panels.timeline import looks, totals
from workbench.gui.panels.timeline.extent import TimeRange
from workbench.gui.panels.timeline.lanes import ForeignFolds, Lanes
from workbench.gui.panels.timeline.placement import aligned_columns
from workbench.gui.panels.timeline.spans_item import SpansItem
from workbench.gui.panels.timeline.tracks import Track
from workbench.gui.state.marks import TimelineMark
from workbench.gui.widgets import plots
from workbench.model import wording
from workbench.model.run import Run, Span

_TRACK_SHARE, _TRACKS_SHARE = 0.2, 0.36
"""How much of the height one track may take, and all of them together."""
_STEP_TICK_PIXELS = 44


class _TimeAxis(pg.AxisItem):
    """An axis whose ticks are moments; or if it has `steps`, the time of each in its column."""

    steps: dict[int, Span] | None = None

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        if self.steps is None:
            return list(super().tickValues(low, high, size))
        every = max(math.ceil((high - low) * _STEP_TICK_PIXELS / max(size, 1)), 1)
        first = max(int(low), 0) // every * every
        return [(every, [column + 0.5 for column in range(first, math.ceil(high), every)])]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if self.steps is not None:
            steps = (self.steps.get(int(value)) for value in values)
            times = (wording.duration(s.seconds) if s and s.seconds else "" for s in steps)
            return [time.replace(" ", "\N{HAIR SPACE}") for time in times]
        unit, factor = ("s", 1) if spacing >= 1 or self.range[1] >= 2 else ("ms", 1000)
        digits = max(math.ceil(-math.log10(spacing * factor) - 1e-9), 0)
        return [f"{value * factor:.{digits}f} {unit}" for value in values]


class TimelinePlot(pg.GraphicsLayoutWidget):
    """The plot of a run's spans and tracks. It shows the whole run until it is zoomed.

    `second` draws the run that is laid under it. `total` describes the `totalled` passes.
    """

    def __init__(self) -> None:
        self.axis: _TimeAxis | None = None  # The base class's constructor sends events.
        self.tracks: dict[str, Track] = {}
        super().__init__()
        self.axis = _TimeAxis("top", maxTickLength=-3)
        self.axis.setStyle(tickTextOffset=0, maxTickLevel=1, maxTextLevel=0)
        self.axis.setTickDensity(1.6)
        self.axis.setHeight(QFontMetrics(plots.small_font()).height() + 4)
        self.spans, self.second = SpansItem(), SpansItem()
        self.ci.setContentsMargins(0, 0, 0, 0)
        self.ci.setSpacing(0)
        self.addItem(self.axis, 0, 0)
        self.addItem(self.spans, 1, 0)
        self.addItem(self.second, 2, 0)
        self.totalled: totals.PassRange | None = None
        self.total = ""
        self._folds = ForeignFolds()
        self._marks: list[TimelineMark] = []
        self._part: TimeRange | None = None
        self._sampled = 0
        self._share_height()
        self._apply_theme()

    @property
    def whole(self) -> TimeRange:
        shown = [item.lanes for item in (self.spans, self.second) if item.lanes]
        if self.spans.equal_steps:
            last = max((max(lanes.columns.values(), default=0) for lanes in shown), default=0)
            return TimeRange(0.0, last + 1.0).padded(0.002)
        return TimeRange(0.0, max((lanes.end for lanes in shown), default=1.0)).padded(0.008)

    @property
    def extent(self) -> TimeRange:
        return self.spans.extent

    def show_run(
        self, run: Run, marks: list[TimelineMark], second: Run | None = None, title: str = ""
    ) -> None:
        """Show a run.

        Call it again whenever the run has progressed. `title` names the second run.
        """
        if self.spans.lanes is None or self.spans.lanes.run is not run:
            self._forget_run()
        self._marks, self.second.title = marks, title
        self._lay_out(run, second)

    def set_equal_steps(self, equal: bool) -> None:
        """Give every step the same width, instead of one in proportion to its time."""
        self.spans.equal_steps = self.second.equal_steps = equal
        self._part = None
        self._lay_out_again()

    def set_unfolded(self, unfolded: bool) -> None:
        """Show or fold all the passes on other modules."""
        self._folds = ForeignFolds(unfolded)
        self._lay_out_again()

    def toggle_fold(self, span: Span) -> None:
        """Show or fold the passes that one pass ran on other modules."""
        self._folds = self._folds.toggled(span.index)
        self._lay_out_again()

    def show_extent(self, part: TimeRange | None) -> None:
        """None is the whole run."""
        whole = self.whole
        extent = self.spans.extent = self.second.extent = part.inside(whole) if part else whole
        self._part = None if extent == whole else extent
        assert self.axis is not None
        self.axis.setRange(*extent)
        for track in self.tracks.values():
            track.show_extent(extent)
        self.viewport().update()

    def show_selected(self, index: int | None) -> None:
        """Outline a span, and bring it into view if it is newly selected."""
        lanes, earlier = self.spans.lanes, self.spans.selected
        span = lanes.stand_in(index) if lanes and index is not None else None
        self.spans.selected = span
        if lanes and span and self._part and (earlier is None or earlier.index != span.index):
            self.show_extent(self._part.showing(lanes.extent_of(span)))
        self.setAccessibleDescription(self.describe(self.spans, span) if span else self.total)
        self.spans.update()

    def show_total(self, passes: totals.PassRange | None) -> None:
        lanes, self.totalled, self.total = self.spans.lanes, passes, ""
        if lanes and passes:
            self.total = totals.describe_total(passes, lanes, self.second.lanes)
            self.setAccessibleDescription(self.total)
        self.viewport().update()

    def item_at(self, point: QPoint) -> SpansItem:
        """The item of the run that is at this height."""
        below = self.second.lanes and self.mapToScene(point).y() >= self.second.y()
        return self.second if below else self.spans

    def span_at(self, point: QPoint) -> Span | None:
        """A span of the run that `item_at` gives."""
        item = self.item_at(point)
        return item.span_at(item.mapFromScene(self.mapToScene(point)))

    def describe(self, item: SpansItem, span: Span) -> str:
        lanes = item.lanes
        assert lanes is not None
        lines = [span.label, wording.outcome(span)]
        if span.end is not None and not span.reason:
            lines[1] = f"{wording.duration(span.seconds)}, {lines[1]}"
        if hooks := totals.hook_seconds(span):
            lines.append(f"Hooks took {wording.duration(hooks)} more.")
        if span.parent is not None:
            where = "on another module, inside" if span.role == "foreign" else "inside"
            lines.append(f"{where} {lanes.run.spans[span.parent].label}")
        if span.role == "required":
            lines.append("required by a step")
        if count := lanes.foreign_counts.get(span.index):
            lines.append(f"It ran {wording.plural(count, 'pass')} on other modules.")
        lines += [self._in_other_run(item, span), item.title]
        notes = [mark.text for mark in item.marks.get(span.index, ())] or [span.note or ""]
        return "\n".join(filter(None, [*lines, *(note[:400] for note in notes[:4])]))

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        """The totalled range as a band, with its total over the axis."""
        if not self.totalled or not self.spans.lanes:
            return
        left, right = map(self.spans.x_of, self.totalled.extent(self.spans.lanes))
        band = QRectF(left, -1, max(right - left, 1), self.spans.geometry().bottom())
        tint = theme.colour("accent")
        painter.setPen(tint)
        tint.setAlpha(45)
        painter.setBrush(tint)
        painter.drawRect(band)
        painter.setFont(plots.small_font())
        metrics, room = painter.fontMetrics(), self.viewport().width() - 1
        text = metrics.elidedText(self.total, Qt.TextElideMode.ElideRight, room - 12)
        width = metrics.horizontalAdvance(text) + 12
        x = max(min(band.center().x() - width / 2, room - width), 0)
        looks.draw_tag(painter, text, QRectF(round(x), 0, width, self.spans.y() - 1), "accent")

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if self.axis is not None and not self.closed:
            self._share_height()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self.axis is not None:
            self._apply_theme()

    def _apply_theme(self) -> None:
        plots.apply_theme(self, self.axis)
        for track in self.tracks.values():
            track.apply_theme()

    def _lay_out_again(self) -> None:
        if lanes := self.spans.lanes:
            self._lay_out(lanes.run, self.second.lanes.run if self.second.lanes else None)

    def _lay_out(self, run: Run, second: Run | None) -> None:
        lanes = self.spans.take_run(run, self._folds)
        if second is None:
            self.second.lanes = None
            lanes.place(range(len(lanes.steps())), self.spans.equal_steps)
        else:
            below = self.second.take_run(second, ForeignFolds(self._folds.unfolded))
            columns = aligned_columns(lanes.steps(), below.steps())
            lanes.place(columns[0], self.spans.equal_steps)
            below.place(columns[1], self.spans.equal_steps)
        assert self.axis is not None
        by_column = {lanes.columns[step.index]: step for step in lanes.steps()}
        self.axis.steps = by_column if self.spans.equal_steps else None
        self.spans.marks = {}
        for mark in self._marks:
            if span := lanes.stand_in(mark.span):
                self.spans.marks.setdefault(span.index, []).append(mark)
        ends = self.totalled[:2] if self.totalled else ()
        still_shown = all(lanes.stand_in(index) == run.spans[index] for index in ends)
        self.show_total(self.totalled if still_shown else None)
        self._update_tracks(lanes)
        self._share_height()
        self.show_extent(self._part)

    def _in_other_run(self, item: SpansItem, span: Span) -> str:
        """What the same step did in the other of the two runs."""
        other, name = (self.second, "Second") if item is self.spans else (self.spans, "Selected")
        if not item.lanes or not other.lanes or span.index not in item.lanes.columns:
            return ""
        column, columns = item.lanes.columns[span.index], other.lanes.columns
        same = next((step for step in other.lanes.steps() if columns[step.index] == column), None)
        if same is None:
            return f"The {name.lower()} run does not have this step."
        if same.reason or same.end is None:
            return f"{name} run: {wording.outcome(same)}"
        return f"{name} run: {wording.duration(same.seconds)}, {wording.outcome(same)}"

    def _forget_run(self) -> None:
        for track in self.tracks.values():
            self.removeItem(track)
            track.deleteLater()
        self.tracks, self._sampled, self._part, self.totalled = {}, 0, None, None
        self._folds = ForeignFolds(self._folds.unfolded)

    def _update_tracks(self, lanes: Lanes) -> None:
        fresh = lanes.run.samples[self._sampled :]
        self._sampled += len(fresh)
        for sample in fresh:
            if sample.series not in self.tracks:
                track = self.tracks[sample.series] = Track(sample.series, sample.unit)
                self.addItem(track, 2 + len(self.tracks), 0)
            self.tracks[sample.series].add(sample)
        for track in self.tracks.values():
            track.draw(lanes.positions_of(track.times), lanes.end)

    def _share_height(self) -> None:
        assert self.axis is not None
        room = self.height() - self.axis.height()
        for track in self.tracks.values():
            height = round(self.height() * min(_TRACK_SHARE, _TRACKS_SHARE / len(self.tracks)))
            track.setFixedHeight(height)
            room -= height
        self.second.setFixedHeight(max(room // 2, 0) if self.second.lanes else 0)
