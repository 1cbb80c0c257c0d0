"""The total time of the passes in a range that the user dragged over."""

from typing import NamedTuple

from workbench.gui.panels.timeline.extent import TimeRange
from workbench.gui.panels.timeline.lanes import Lanes
from workbench.model import wording
from workbench.model.run import Span

_LEAST_HOOK_SECONDS = 1e-6
"""Less than this is rounding."""


class PassRange(NamedTuple):
    """A range of passes, by the indexes of the first and the last.

    They are those of the lane at `depth`, or with None, the pipeline's steps.
    """

    first: int
    last: int
    depth: int | None

    def spans(self, lanes: Lanes) -> list[Span]:
        if self.depth is None:
            return [step for step in lanes.steps() if self.first <= step.index <= self.last]
        lane = lanes.rows[self.depth]
        indexes = lane.indexes[lane.place_of(self.first) : lane.place_of(self.last) + 1]
        return [lanes.run.spans[index] for index in indexes.tolist()]

    def extent(self, lanes: Lanes) -> TimeRange:
        first, last = (lanes.extent_of(lanes.run.spans[n]) for n in (self.first, self.last))
        return TimeRange(first.start, last.end)


def passes_in(lanes: Lanes, dragged: TimeRange, depth: int | None) -> PassRange | None:
    """The passes that are at least half inside the range, or if there are none, those that it
    touches.
    """
    touched: list[tuple[int, float]] = []
    for lane in lanes.rows if depth is None else [lanes.rows[depth]]:
        near = lane.overlapping(dragged)
        middles = (lane.lefts[near] + lane.rights[near]) / 2
        pairs = zip(lane.indexes[near].tolist(), middles.tolist(), strict=True)
        touched += (pair for pair in pairs if depth is not None or pair[0] in lanes.columns)
    inside = [index for index, middle in touched if dragged.start <= middle <= dragged.end]
    indexes = inside or [index for index, _ in touched]
    return PassRange(min(indexes), max(indexes), depth) if indexes else None


def hook_seconds(span: Span) -> float:
    """The time in the hooks of a pass and of the passes inside it."""
    seconds = 0.0 if span.end is None else span.end - span.start - span.seconds
    return seconds if seconds >= _LEAST_HOOK_SECONDS else 0.0


def describe_total(passes: PassRange, lanes: Lanes, second: Lanes | None) -> str:
    """For steps, it has the time of the same part of the second run too."""
    ran = [span for span in passes.spans(lanes) if span.outcome not in ("skipped", "running")]
    seconds = sum(span.seconds for span in ran)
    count = wording.plural(len(ran), "step" if passes.depth is None else "pass")
    whole = max(sum(step.seconds for step in lanes.steps()), seconds)
    text = f"{count}: {wording.duration(seconds)}, {seconds / (whole or 1):.1%} of all passes."
    if hooks := sum(map(hook_seconds, ran)):
        text += f" Hooks: {wording.duration(hooks)} more."
    if second and passes.first in lanes.columns and passes.last in lanes.columns:
        low, high = lanes.columns[passes.first], lanes.columns[passes.last]
        below = (s.seconds for s in second.steps() if low <= second.columns[s.index] <= high)
        text += f" Second run: {wording.duration(sum(below))}."
    return text
