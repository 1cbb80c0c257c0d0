"""A run's spans as arrays, one lane for each depth, kept up to date as the run goes on."""

import math

import numpy as np

from workbench.gui.panels.timeline.extent import TimeRange
from workbench.gui.panels.timeline.looks import SpanStyle, look_of
from workbench.model.run import Run, Span


class Lane:
    """The spans of one depth, as arrays.

    Spans of one depth never overlap, so both `starts` and `ends` are sorted.

    A span that is running ends at infinity.
    """

    def __init__(self) -> None:
        self.indexes = np.empty(0, np.int64)
        self.starts = np.empty(0)
        self.ends = np.empty(0)
        self.looks = np.empty(0, np.uint8)

    def extend(self, spans: list[Span]) -> None:
        self.indexes = np.append(self.indexes, [span.index for span in spans])
        self.starts = np.append(self.starts, [span.start for span in spans])
        self.ends = np.append(self.ends, [_end(span) for span in spans])
        self.looks = np.append(self.looks, np.array([look_of(span) for span in spans], np.uint8))

    def revise(self, span: Span) -> None:
        place = self.place_of(span.index)
        self.ends[place], self.looks[place] = _end(span), look_of(span)

    def place_of(self, index: int) -> int:
        return int(self.indexes.searchsorted(index))

    def overlapping(self, extent: TimeRange) -> slice:
        first = self.ends.searchsorted(extent.start)
        return slice(int(first), int(self.starts.searchsorted(extent.end, "right")))

    def at(self, moment: float, slack: float) -> int | None:
        """The span to pick at a moment. Those shorter than `slack` are that much easier to hit."""
        near = self.overlapping(TimeRange(moment - slack, moment + slack))
        starts, ends = self.starts[near], self.ends[near]
        if not len(starts):
            return None
        distance = np.maximum(np.maximum(starts - moment, moment - ends), 0)
        # A skipped pass's diamond is drawn over its neighbours.
        order = np.lexsort((distance, ends - starts > slack, self.looks[near] != SpanStyle.SKIPPED))
        return int(self.indexes[near][order[0]])


class Lanes:
    """The spans of a run, with one Lane for each depth.

    Without `foreign`, passes on other modules are left out.
    """

    def __init__(self, run: Run, foreign: bool = True) -> None:
        self.run = run
        self.foreign = foreign
        self.rows: list[Lane] = []
        self.now = 0.0
        self._read = 0
        self._open: list[Span] = []
        self.update()

    def update(self) -> None:
        """Take in what has happened since the last call, at a cost that depends only on that."""
        spans = self.run.spans
        fresh = spans[self._read :]
        self._read += len(fresh)
        fresh = fresh if self.foreign else [span for span in fresh if span.role != "foreign"]
        reread = [spans[span.index] for span in self._open]
        for span in reread:
            self.rows[span.depth].revise(span)
        self._open = [span for span in reread + fresh if span.end is None]
        by_depth: dict[int, list[Span]] = {}
        for span in fresh:
            by_depth.setdefault(span.depth, []).append(span)
        for depth, added in by_depth.items():
            self.rows += [Lane() for _ in range(len(self.rows), depth + 1)]
            self.rows[depth].extend(added)
        self.now = self.run.now()

    def extent_of(self, span: Span) -> TimeRange:
        return TimeRange(span.start, max(self.now, span.start) if span.end is None else span.end)

    def stand_in(self, index: int) -> Span | None:
        """The span itself, or if it is left out, the pass that holds it."""
        shown = (s for s in self.run.lineage(index) if self.foreign or s.role != "foreign")
        return next((span for span in shown if span.index < self._read), None)

    def beside(self, span: Span, step: int) -> int | None:
        """The span that is `step` places along the same lane."""
        lane = self.rows[span.depth]
        place = lane.place_of(span.index) + step
        return int(lane.indexes[place]) if 0 <= place < len(lane.indexes) else None

    def first_child(self, span: Span) -> int | None:
        for lane in self.rows[span.depth + 1 : span.depth + 2]:
            for index in lane.indexes[lane.place_of(span.index) :][:1].tolist():
                if self.run.spans[index].parent == span.index:
                    return int(index)
        return None


def _end(span: Span) -> float:
    return math.inf if span.end is None else span.end
