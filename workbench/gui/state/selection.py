"""The one selection that every panel follows: a run, a pass in it, a function and a line."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from workbench.model.run import Run, Span


class SnapshotPoint(NamedTuple):
    """A snapshot of a run, and a few words that say which."""

    run: Run
    number: int
    label: str


@dataclass(frozen=True)
class SelectionState:
    """The selection, as one immutable value.

    Steps belong to the edited tree and the span to the executed one; each follows the other.

    `anchor`, when set, stands in for the IR before the selected pass, to compare any two points.
    `line` counts from 1 in the selected function, after the pass or else before it. `entry`
    is the id of a pass that is being read about in the catalogue, until a step is selected.
    """

    run: Run | None = None
    steps: tuple[str, ...] = ()
    span: Span | None = None
    anchor: SnapshotPoint | None = None
    function: str | None = None
    line: int | None = None
    line_is_after: bool = True
    entry: str | None = None
    hide_unchanged: bool = False


class Selection(QObject):
    """The holder of the SelectionState that every panel follows.

    A change replaces the whole state before any signal is emitted, so no panel sees half of one.
    A view sets it when the user acts, and never while it is showing what was set.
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
        self._state = SelectionState()

    @property
    def state(self) -> SelectionState:
        return self._state

    @property
    def run(self) -> Run | None:
        return self._state.run

    @property
    def steps(self) -> tuple[str, ...]:
        return self._state.steps

    @property
    def anchor(self) -> SnapshotPoint | None:
        return self._state.anchor

    @property
    def function(self) -> str | None:
        return self._state.function

    @property
    def line(self) -> int | None:
        return self._state.line

    @property
    def line_is_after(self) -> bool:
        return self._state.line_is_after

    @property
    def entry(self) -> str | None:
        return self._state.entry

    @property
    def hide_unchanged(self) -> bool:
        return self._state.hide_unchanged

    @property
    def span(self) -> Span | None:
        """The selected span, as the run has it now. A run replaces a span when its pass ends."""
        run, span = self._state.run, self._state.span
        return run.spans[span.index] if run and span else None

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
        """Select a run. The selected step stays selected, with its span in the new run."""
        self._publish(replace(self._state, run=run, span=_span_of(run, self.steps)))

    def set_steps(self, uids: Sequence[str]) -> None:
        steps = tuple(uids)
        span = self.span if steps == self.steps else _span_of(self.run, steps)
        self._publish(replace(self._state, steps=steps, span=span, entry=None))

    def set_span(self, index: int | None) -> None:
        self._publish(self._at_span(index))

    def go_to(
        self, index: int | None, function: str | None, line: int | None, after: bool = True
    ) -> None:
        """Show a line as one pass left it, or found it. Views go there even if it is selected."""
        state = replace(
            self._at_span(index), anchor=None, function=function, line=line, line_is_after=after
        )
        self._publish(state, show_line=True)

    def follow_run(self) -> None:
        """Take up the selected step's span, which a run under way may only now have reached, or
        finished.
        """
        self._publish(replace(self._state, span=self.span or _span_of(self.run, self.steps)))

    def clear(self) -> None:
        """Clear the selection, when another project opens."""
        self._publish(replace(self._state, run=None, steps=(), span=None, anchor=None, entry=None))

    def set_entry(self, entry_id: str | None) -> None:
        self._publish(replace(self._state, entry=entry_id))

    def set_hide_unchanged(self, hide: bool) -> None:
        self._publish(replace(self._state, hide_unchanged=hide))

    def set_anchor(self, anchor: SnapshotPoint | None) -> None:
        self._publish(replace(self._state, anchor=anchor))

    def set_function(self, name: str | None) -> None:
        if name != self.function:
            self._publish(replace(self._state, function=name, line=None))

    def set_line(self, line: int | None, after: bool = True) -> None:
        self.set_place(self.function, line, after)

    def set_place(self, function: str | None, line: int | None, after: bool = True) -> None:
        self._publish(replace(self._state, function=function, line=line, line_is_after=after))

    def _at_span(self, index: int | None) -> SelectionState:
        span = self.run.spans[index] if self.run and index is not None else None
        steps = (span.step,) if span and span.step else ()
        return replace(self._state, steps=steps, span=span, entry=None)

    def _publish(self, new: SelectionState, show_line: bool = False) -> None:
        old, self._state = self._state, new
        other_run, other_steps = new.run is not old.run, new.steps != old.steps
        other_span = new.span is not old.span or new.anchor != old.anchor
        other_function = new.function != old.function
        if other_function:
            other_line = new.line is not None
        else:
            other_line = (new.line, new.line_is_after) != (old.line, old.line_is_after)
        for signal, changed in (
            (self.entry_changed, new.entry != old.entry),
            (self.filter_changed, new.hide_unchanged != old.hide_unchanged),
            (self.run_changed, other_run),
            (self.steps_changed, other_steps),
            (self.span_changed, other_run or other_steps or other_span),
            (self.function_changed, other_function),
            (self.line_changed, other_line or show_line),
        ):
            if changed:
                signal.emit()


def _span_of(run: Run | None, steps: tuple[str, ...]) -> Span | None:
    """The span of the step that was selected last."""
    return run.step_spans().get(steps[-1]) if run and steps else None
