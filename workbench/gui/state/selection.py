"""The one selection that every panel follows: a run, a pass in it, a function and a line."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from workbench.model.run import Run, Span


class SnapshotPoint(NamedTuple):
    """A snapshot of a run, and a few words that say which."""

    run: Run
    number: int
    label: str


class Selection(QObject):
    """The selected run, pass, function and line, which every panel follows.

    Steps belong to the edited tree and the span to the executed one; each follows the other.

    `anchor`, when set, stands in for the IR before the selected pass, to compare any two points.
    `line` counts from 1 in the selected function, after the pass or else before it. `entry`
    is the id of a pass that is being read about in the catalogue, until a step is selected.
    """

    run_changed = Signal()
    steps_changed = Signal()
    span_changed = Signal()
    function_changed = Signal()
    line_changed = Signal()
    entry_changed = Signal()
    filter_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.run: Run | None = None
        self.steps: tuple[str, ...] = ()
        self.anchor: SnapshotPoint | None = None
        self.function: str | None = None
        self.line: int | None = None
        self.line_is_after = True
        self.entry: str | None = None
        self.hide_unchanged = False
        self._span: int | None = None
        self._followed: Span | None = None
        self.span_changed.connect(self._note_span)

    @property
    def span(self) -> Span | None:
        return self.run.spans[self._span] if self.run and self._span is not None else None

    @property
    def step(self) -> str | None:
        """The step that was selected last."""
        return self.steps[-1] if self.steps else None

    def points(self) -> tuple[SnapshotPoint, SnapshotPoint | None] | None:
        """The IR before and after the selected pass, or the whole run if none is selected.

        A pass that failed has no IR after it.
        """
        run, span = self.run, self.span
        if run is None or not run.snapshots:
            return None
        if span is None:
            return self.anchor or SnapshotPoint(run, 0, "input"), SnapshotPoint(
                run, run.final, "result"
            )
        after = (
            None if span.after is None else SnapshotPoint(run, span.after, f"after {span.label}")
        )
        return self.anchor or SnapshotPoint(run, span.before, f"before {span.label}"), after

    def point(self) -> SnapshotPoint | None:
        """The IR after the selected pass; or before it, if it failed."""
        points = self.points()
        return points and (points[1] or points[0])

    def set_run(self, run: Run | None) -> None:
        """The selected step stays selected, with its span in the new run."""
        self.run, self._span = run, None
        self._span = self._span_of_step()
        self.run_changed.emit()
        self.span_changed.emit()

    def set_steps(self, uids: Sequence[str]) -> None:
        self.set_entry(None)
        if tuple(uids) != self.steps:
            self.steps = tuple(uids)
            self._span = self._span_of_step()
            self.steps_changed.emit()
            self.span_changed.emit()

    def set_span(self, index: int | None) -> None:
        self.set_entry(None)
        self._span = index
        span = self.span
        self.steps = (span.step,) if span and span.step else ()
        self.steps_changed.emit()
        self.span_changed.emit()

    def follow_run(self) -> None:
        """Take up the selected step's span, which a run under way may only now have reached, or
        finished.
        """
        if self._span is None:
            self._span = self._span_of_step()
        if self.span is not self._followed:
            self.span_changed.emit()

    def _note_span(self) -> None:
        self._followed = self.span

    def set_entry(self, entry_id: str | None) -> None:
        if entry_id != self.entry:
            self.entry = entry_id
            self.entry_changed.emit()

    def set_hide_unchanged(self, hide: bool) -> None:
        self.hide_unchanged = hide
        self.filter_changed.emit()

    def set_anchor(self, anchor: SnapshotPoint | None) -> None:
        self.anchor = anchor
        self.span_changed.emit()

    def set_function(self, name: str | None) -> None:
        if name != self.function:
            self.function, self.line = name, None
            self.function_changed.emit()

    def set_line(self, line: int | None, after: bool = True) -> None:
        if (line, after) != (self.line, self.line_is_after):
            self.line, self.line_is_after = line, after
            self.line_changed.emit()

    def _span_of_step(self) -> int | None:
        span = self.run.step_spans().get(self.step) if self.run and self.step else None
        return span.index if span else None
