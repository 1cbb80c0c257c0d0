"""Notes on the passes of a run, which the timeline shows as flags."""

from collections.abc import Sequence
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Signal

from workbench.model.run import Run

Tone = Literal["accent", "warning", "error"]


class TimelineMark(NamedTuple):
    """A note on one pass of a run, which the timeline shows as a flag."""

    span: int
    text: str
    tone: Tone = "accent"


class TimelineMarks(QObject):
    """The notes that the timeline shows on passes."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._placed: WeakKeyDictionary[Run, dict[str, Sequence[TimelineMark]]] = (
            WeakKeyDictionary()
        )

    def place(self, run: Run, owner: str, marks: Sequence[TimelineMark]) -> None:
        """Replace the marks that `owner` has put on a run."""
        self._placed.setdefault(run, {})[owner] = marks
        self.changed.emit()

    def on(self, run: Run) -> list[TimelineMark]:
        """What was placed, and the run's own warnings and failure."""
        marks = [
            TimelineMark(w.span, w.text, "warning") for w in run.warnings if w.span is not None
        ]
        if run.failure and run.failure.span is not None:
            marks.append(TimelineMark(run.failure.span, run.failure.message, "error"))
        return marks + [mark for own in self._placed.get(run, {}).values() for mark in own]
