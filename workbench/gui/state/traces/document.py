"""The open trace: its instructions and seed, their undo history, and its file."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from workbench.gui.dialogs.files import ask_to_save
from workbench.gui.state.undo import Edit, undo_stack
from workbench.gui.state.workspace import Workspace
from workbench.model.traces.trace import Trace, aimed_at, functions_named, with_decisions
from workbench.storage import trace_file


class TraceDocument(QObject):
    """`taken` has the decisions of the last replay of this very trace. They are what is saved,
    so that the file gives the schedule that was on the screen.

    `remarks` say how it was upgraded. `replaced` follows `changed` for another trace.
    """

    changed = Signal()
    replaced = Signal()
    state_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.trace: Trace = ()
        self.seed = 1
        self.taken: dict[int, Any] = {}
        self.title = "a new trace"
        self.path: Path | None = None
        self.remarks: list[str] = []
        self.history = undo_stack(self)
        self.history.cleanChanged.connect(self.state_changed)
        workspace.histories.addStack(self.history)
        workspace.side_documents.append(self)

    @property
    def settled(self) -> Trace:
        return with_decisions(self.trace, self.taken)

    def reset(self, opened: trace_file.Opened, title: str, path: Path | None = None) -> None:
        """A file that was upgraded stays as it is, so Save will ask for a name."""
        self.title, self.remarks = title, opened.notes
        self.path = None if opened.notes else path
        self.history.clear()
        self.take(opened.trace, self.seed)
        self.replaced.emit()

    def edit(self, name: str, trace: Trace, seed: int | None = None) -> None:
        """One undo step. New instructions call the function what the trace already does."""
        if len(named := functions_named(self.trace)) == 1:
            trace = aimed_at(trace, named[0])
        before, after = (self.trace, self.seed), (trace, seed or self.seed)
        if after != before:
            self.history.push(Edit(name, partial(self.take, *before), partial(self.take, *after)))

    def take(self, trace: Trace, seed: int) -> None:
        """Make this the trace, outside the undo history."""
        self.trace, self.seed, self.taken = trace, seed, {}
        self.changed.emit()
        self.state_changed.emit()

    def save(self, ask: bool = False) -> None:
        workspace, known = self._workspace, None if ask else self.path
        path = known or ask_to_save(workspace, "Save trace", "Traces (*.json)", trace_file.SUFFIX)
        if path is None:
            return
        trace_file.save(self.settled, path)
        self.path, self.title, self.remarks = path.absolute(), path.name, []
        self.history.setClean()
        self.state_changed.emit()
        workspace.settings.remember(path)
        workspace.notices.say(f"Saved {path}")
