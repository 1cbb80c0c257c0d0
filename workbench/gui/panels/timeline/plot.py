"""The timeline's picture: an axis, the spans and the tracks, over one stretch of time."""

import math

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPoint
from PySide6.QtGui import QFontMetrics, QResizeEvent

from workbench.gui.panels.timeline.extent import TimeRange
from workbench.gui.panels.timeline.lanes import Lanes
from workbench.gui.panels.timeline.spans_item import SpansItem
from workbench.gui.panels.timeline.tracks import Track
from workbench.gui.state.marks import TimelineMark
from workbench.gui.widgets import plots
from workbench.model import wording
from workbench.model.run import Run, Span

_TRACK_SHARE, _TRACKS_SHARE = 0.2, 0.36
"""How much of the height one track may take, and all of them together."""


class _TimeAxis(pg.AxisItem):
    """An axis whose ticks are durations."""

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        unit, factor = ("s", 1) if spacing >= 1 or self.range[1] >= 2 else ("ms", 1000)
        digits = max(math.ceil(-math.log10(spacing * factor) - 1e-9), 0)
        return [f"{value * factor:.{digits}f} {unit}" for value in values]


class TimelinePlot(pg.GraphicsLayoutWidget):
    """The plot of a run's spans and tracks. It shows the whole run until it is zoomed."""

    def __init__(self) -> None:
        self.axis: _TimeAxis | None = None  # The base class's constructor sends events.
        self.tracks: dict[str, Track] = {}
        super().__init__()
        self.axis = _TimeAxis("top", maxTickLength=-3)
        self.axis.setStyle(tickTextOffset=0, maxTickLevel=1, maxTextLevel=0)
        self.axis.setTickDensity(1.6)
        self.axis.setHeight(QFontMetrics(plots.small_font()).height() + 4)
        self.spans = SpansItem()
        self.ci.setContentsMargins(0, 0, 0, 0)
        self.ci.setSpacing(0)
        self.addItem(self.axis, 0, 0)
        self.addItem(self.spans, 1, 0)
        self._part: TimeRange | None = None
        self._sampled = 0
        self._apply_theme()

    @property
    def whole(self) -> TimeRange:
        return TimeRange(0.0, self.spans.lanes.now if self.spans.lanes else 1.0).padded(0.008)

    @property
    def extent(self) -> TimeRange:
        return self.spans.extent

    def show_run(self, run: Run, marks: list[TimelineMark], foreign: bool = True) -> None:
        """Call it again whenever the run has gone on."""
        lanes = self.spans.lanes
        if lanes is None or lanes.run is not run:
            self._forget_run()
        if lanes and lanes.run is run and lanes.foreign == foreign:
            lanes.update()
        else:
            lanes = self.spans.lanes = Lanes(run, foreign)
            self.spans.selected = self.spans.hovered = None
        self.spans.marks = {}
        for mark in marks:
            if span := lanes.stand_in(mark.span):
                self.spans.marks.setdefault(span.index, []).append(mark)
        self._update_tracks(run, lanes.now)
        self.show_extent(self._part)

    def show_extent(self, part: TimeRange | None) -> None:
        """None is the whole run."""
        whole = self.whole
        extent = self.spans.extent = part.inside(whole) if part else whole
        self._part = None if extent == whole else extent
        assert self.axis is not None
        self.axis.setRange(*extent)
        for track in self.tracks.values():
            track.show_extent(extent)
        self.spans.update()

    def show_selected(self, index: int | None) -> None:
        """Outline a span, and bring it into view if it is newly selected."""
        lanes, earlier = self.spans.lanes, self.spans.selected
        span = lanes.stand_in(index) if lanes and index is not None else None
        self.spans.selected = span
        if lanes and span and self._part and (earlier is None or earlier.index != span.index):
            self.show_extent(self._part.showing(lanes.extent_of(span)))
        self.setAccessibleDescription(self.describe(span) if span else "")
        self.spans.update()

    def span_at(self, point: QPoint) -> Span | None:
        return self.spans.span_at(self.spans.mapFromScene(self.mapToScene(point)))

    def describe(self, span: Span) -> str:
        lines = [span.label, wording.outcome(span)]
        if span.end is not None and not span.reason:
            lines[1] = f"{wording.duration(span.seconds)}, {lines[1]}"
        if self.spans.lanes and span.parent is not None:
            holder = self.spans.lanes.run.spans[span.parent].label
            where = "on another module, inside" if span.role == "foreign" else "inside"
            lines.append(f"{where} {holder}")
        if span.role == "required":
            lines.append("required by a step")
        notes = [mark.text for mark in self.spans.marks.get(span.index, ())] or [span.note or ""]
        return "\n".join([*lines, *(note[:400] for note in notes[:4] if note)])

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._size_tracks()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self.axis is not None:
            self._apply_theme()

    def _apply_theme(self) -> None:
        plots.apply_theme(self, self.axis)
        for track in self.tracks.values():
            track.apply_theme()

    def _forget_run(self) -> None:
        for track in self.tracks.values():
            self.removeItem(track)
            track.deleteLater()
        self.tracks, self._sampled, self._part = {}, 0, None

    def _update_tracks(self, run: Run, now: float) -> None:
        fresh = run.samples[self._sampled :]
        self._sampled += len(fresh)
        for sample in fresh:
            if sample.series not in self.tracks:
                track = self.tracks[sample.series] = Track(sample.series, sample.unit)
                self.addItem(track, 1 + len(self.tracks), 0)
                self._size_tracks()
            self.tracks[sample.series].add(sample)
        for track in self.tracks.values():
            track.draw_until(now)

    def _size_tracks(self) -> None:
        for track in self.tracks.values():
            share = min(_TRACK_SHARE, _TRACKS_SHARE / len(self.tracks))
            track.setFixedHeight(round(self.height() * share))
