"""Notes on the passes of a run, which the timeline shows as flags."""

from collections.abc import Sequence
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Signal

from workbench.gui.state.workspace import Workspace
from workbench.model.run import Run

Tone = Literal["accent", "warning", "error"]


class Mark(NamedTuple):
    span: int
    text: str
    tone: Tone = "accent"


class Marks(QObject):
    """Get it with `workspace.service(Marks)`."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._placed: WeakKeyDictionary[Run, dict[str, Sequence[Mark]]] = WeakKeyDictionary()

    def place(self, run: Run, owner: str, marks: Sequence[Mark]) -> None:
        """Replace the marks that `owner` has put on a run."""
        self._placed.setdefault(run, {})[owner] = marks
        self.changed.emit()

    def on(self, run: Run) -> list[Mark]:
        """What was placed, and the run's own warnings and failure."""
        marks = [Mark(w.span, w.text, "warning") for w in run.warnings if w.span is not None]
        if run.failure and run.failure.span is not None:
            marks.append(Mark(run.failure.span, run.failure.message, "error"))
        return marks + [mark for own in self._placed.get(run, {}).values() for mark in own]
