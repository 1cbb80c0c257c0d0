"""A run's spans as arrays, one lane for each depth, kept up to date as the run goes on."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.gui.panels.timeline.extent import TimeRange
from workbench.gui.panels.timeline.looks import SpanStyle, look_of
from workbench.gui.panels.timeline.placement import Floats, SpanTimes, place_inside
from workbench.model.run import Run, Span


class ForeignFolds(NamedTuple):
    """A choice of which passes show those that they ran on other modules.

    That is all of them or none, as `unfolded` says, but for the spans in `exceptions`.
    """

    unfolded: bool = False
    exceptions: frozenset[int] = frozenset()

    def is_open(self, index: int) -> bool:
        return self.unfolded != (index in self.exceptions)

    def toggled(self, index: int) -> "ForeignFolds":
        return self._replace(exceptions=self.exceptions ^ {index})


class Lane:
    """The spans of one depth, as arrays.

    `lefts` and `rights` are the edges of their bars on the axis. The time in a span's hooks is
    drawn from its bar to `hook_ends`. Spans of one depth never overlap, so all three are sorted.
    """

    def __init__(self) -> None:
        self.indexes = np.empty(0, np.int64)
        self.parents = np.empty(0, np.int64)
        self.looks = np.empty(0, np.uint8)
        self.lefts: Floats = np.empty(0)
        self.rights: Floats = np.empty(0)
        self.hook_ends: Floats = np.empty(0)
        self._starts, self._ends, self._seconds = np.empty(0), np.empty(0), np.empty(0)

    def extend(self, spans: list[Span]) -> None:
        self.indexes = np.append(self.indexes, [span.index for span in spans])
        self.parents = np.append(self.parents, [span.parent or 0 for span in spans])
        self.looks = np.append(self.looks, np.array([look_of(span) for span in spans], np.uint8))
        self._starts = np.append(self._starts, [span.start for span in spans])
        self._ends = np.append(self._ends, [_end(span) for span in spans])
        self._seconds = np.append(self._seconds, [span.seconds for span in spans])

    def revise(self, span: Span) -> None:
        place = self.place_of(span.index)
        self._ends[place], self._seconds[place] = _end(span), span.seconds
        self.looks[place] = look_of(span)

    def times(self, now: float) -> SpanTimes:
        """The spans' times. A running pass is taken to last until `now`."""
        running = np.isinf(self._ends)
        ends = np.where(running, np.maximum(self._starts, now), self._ends)
        walls = ends - self._starts
        return SpanTimes(self._starts, ends, np.where(running, walls, self._seconds.clip(0, walls)))

    def place_of(self, index: int) -> int:
        return int(self.indexes.searchsorted(index))

    def overlapping(self, extent: TimeRange) -> slice:
        first = self.hook_ends.searchsorted(extent.start)
        return slice(int(first), int(self.lefts.searchsorted(extent.end, "right")))

    def at(self, position: float, slack: float) -> int | None:
        """The span to pick. Those narrower than `slack` are that much easier to hit."""
        near = self.overlapping(TimeRange(position - slack, position + slack))
        starts, ends = self.lefts[near], self.hook_ends[near]
        if not len(starts):
            return None
        distance = np.maximum(np.maximum(starts - position, position - ends), 0)
        # A skipped pass's diamond is drawn over its neighbours.
        order = np.lexsort((distance, ends - starts > slack, self.looks[near] != SpanStyle.SKIPPED))
        return int(self.indexes[near][order[0]])


class Lanes:
    """The spans of a run, with one Lane for each depth. Call `place` after each `update`.

    `foreign_counts` has, for a pass on the user's module, how many it ran on other modules.
    `columns` has the column of each of the `steps`, by span index.
    """

    def __init__(self, run: Run, folds: ForeignFolds) -> None:
        self.run, self.folds = run, folds
        self.rows: list[Lane] = []
        self.now = 0.0
        self.foreign_counts: Counter[int] = Counter()
        self.columns: dict[int, int] = {}
        self._steps: dict[int | None, int] = {}
        self._read = 0
        self._outermost_foreign: Span | None = None
        self._open: list[Span] = []
        self.update()

    @property
    def end(self) -> float:
        """Where the run ends on the axis."""
        return float(self.rows[0].hook_ends[-1]) if self.rows else 0.0

    def steps(self) -> list[Span]:
        """The steps that were reached, except Sequentials that contain others."""
        return [self.run.spans[index] for index in self._steps.values()]

    def update(self) -> None:
        """Take in what has happened since the last call."""
        spans = self.run.spans
        fresh = spans[self._read :]
        self._read += len(fresh)
        fresh = self._take(fresh)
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

    def place(self, columns: Sequence[int], equal_steps: bool) -> None:
        """Work out the edges of all bars: in seconds, or with each step filling its column."""
        self.columns = dict(zip(self._steps.values(), columns, strict=True))
        fixed = self._step_edges() if equal_steps else {}
        outer: tuple[Lane, SpanTimes] | None = None
        for depth, lane in enumerate(self.rows):
            times = lane.times(self.now)
            if outer is None:
                lefts, rights = times.starts.copy(), times.starts + times.seconds
            else:
                above = outer[0]
                parents = above.indexes.searchsorted(lane.parents)
                lefts, rights = place_inside(times, outer[1], parents, above.lefts, above.rights)
            if edges := fixed.get(depth):
                places = lane.indexes.searchsorted(list(edges))
                lefts[places], rights[places] = np.array(list(edges.values())).T
            # Rounding must not unsort them.
            lane.lefts, lane.rights = np.maximum.accumulate(lefts), np.maximum.accumulate(rights)
            lane.hook_ends = lane.rights if outer or equal_steps else times.ends
            outer = lane, times

    def positions_of(self, moments: Sequence[float]) -> Floats:
        """Where moments of the run's clock are on the axis."""
        if not self.rows:
            return np.array(moments)
        clock, axis = [], []
        for lane in self.rows:
            times = lane.times(self.now)
            clock += [times.starts, times.ends]
            axis += [lane.lefts, lane.hook_ends]
        known, places = (np.sort(np.concatenate(edges), kind="stable") for edges in (clock, axis))
        return np.interp(moments, known, places)

    def extent_of(self, span: Span) -> TimeRange:
        lane = self.rows[span.depth]
        place = lane.place_of(span.index)
        return TimeRange(float(lane.lefts[place]), float(lane.rights[place]))

    def stand_in(self, index: int) -> Span | None:
        """The span itself, or if it is folded away, the pass that holds it."""
        return next((span for span in self.run.lineage(index) if self._has(span)), None)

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

    def _has(self, span: Span) -> bool:
        if span.depth >= len(self.rows):
            return False
        lane = self.rows[span.depth]
        return span.index in lane.indexes[lane.place_of(span.index) :][:1]

    def _take(self, fresh: list[Span]) -> list[Span]:
        """Count the steps and the passes on other modules, and give the spans that are shown."""
        shown = []
        for span in fresh:
            outermost = self._outermost_foreign
            if outermost is None or span.depth <= outermost.depth:
                outermost = self._outermost_foreign = span if span.role == "foreign" else None
            if outermost and outermost.parent is not None:
                self.foreign_counts[outermost.parent] += 1
                if not self.folds.is_open(outermost.parent):
                    continue
            elif span.parent is None or span.role in ("step", "required"):
                self._steps.pop(span.parent, None)
                self._steps[span.index] = span.index
            shown.append(span)
        return shown

    def _step_edges(self) -> dict[int, dict[int, tuple[float, float]]]:
        """By depth and then by span index. A Sequential covers the columns of its steps."""
        edges: dict[int, dict[int, tuple[float, float]]] = {}
        for index, column in self.columns.items():
            for span in self.run.lineage(index):
                known = edges.setdefault(span.depth, {})
                left = known.get(span.index, (column,))[0]
                known[span.index] = (left + 0.5, left + 0.5) if span.reason else (left, column + 1)
        return edges


def _end(span: Span) -> float:
    return math.inf if span.end is None else span.end
