"""The open trace: its instructions and seed, their undo history, and its file."""

from functools import partial
from pathlib import Path
from typing import Any

from workbench.gui.state.core import CoreState
from workbench.gui.state.file_document import FileDocument
from workbench.gui.state.traces.workload import TraceWorkload
from workbench.gui.state.undo import UndoStep
from workbench.model.traces.trace import Trace, aimed_at, functions_named, with_decisions
from workbench.storage import trace_file
from workbench.storage.recovery import UnsavedTrace


class TraceDocument(FileDocument[UnsavedTrace]):
    """The open trace. `taken` has the decisions of the last replay of this very trace. They are
    what is saved, so that the file gives the schedule that was on the screen.

    `remarks` say how it was upgraded. `replaced` follows `changed` for another trace.
    """

    kind = "trace"
    suffix = trace_file.SUFFIX
    unsaved_type = UnsavedTrace

    def __init__(self, core: CoreState, trace_workload: TraceWorkload) -> None:
        super().__init__(core)
        self.trace: Trace = ()
        self.seed = 1
        self.taken: dict[int, Any] = {}
        self.remarks: list[str] = []
        self._title = "a new trace"
        self._trace_workload = trace_workload
        self._trace_workload.changed.connect(self._schedule_recovery_copy)
        core.add_document(self)

    @property
    def title(self) -> str:
        return self._title

    @property
    def settled(self) -> Trace:
        return with_decisions(self.trace, self.taken)

    def reset(self, opened: trace_file.OpenedTrace, title: str, path: Path | None = None) -> None:
        """A file that was upgraded stays as it is, so Save will ask for a name."""
        self._title, self.remarks = title, opened.notes
        self._set_file(None if opened.notes else path)
        self.history.clear()
        self.take(opened.trace, self.seed)
        self.replaced.emit()

    def edit(self, name: str, trace: Trace, seed: int | None = None) -> None:
        """Edit the trace, as one undo step.

        New instructions use the function name that the trace already has.
        """
        if len(named := functions_named(self.trace)) == 1:
            trace = aimed_at(trace, named[0])
        self._push(name, trace, seed or self.seed)

    def take(self, trace: Trace, seed: int) -> None:
        """Make this the trace, outside the undo history."""
        self.trace, self.seed, self.taken = trace, seed, {}
        self.changed.emit()
        self.state_changed.emit()

    def _push(self, name: str, trace: Trace, seed: int) -> None:
        before, after = (self.trace, self.seed), (trace, seed)
        if after != before:
            self.history.push(
                UndoStep(name, partial(self.take, *before), partial(self.take, *after))
            )

    def _write(self, path: Path) -> None:
        trace_file.save(self.settled, path)
        self._title, self.remarks = path.name, []

    def _read_again(self, path: Path) -> None:
        trace, self.remarks = trace_file.load(path)
        if self.remarks:
            self._set_file(None)
        if trace != self.settled:
            self._push("Reload from disk", trace, self.seed)

    def _unsaved(self) -> UnsavedTrace:
        return UnsavedTrace(
            trace=trace_file.encode(self.trace),
            seed=self.seed,
            title=self._title,
            path=str(self.path) if self.path else None,
            digest=self._digest,
            functions=self._trace_workload.functions,
            origin=self._trace_workload.origin,
            wanted=self._trace_workload.wanted,
        )

    def _take_unsaved(self, work: UnsavedTrace) -> None:
        opened = trace_file.decode(work.trace, f"The recovery copy of {work.title}")
        self.seed = work.seed
        self._trace_workload.take(work.functions, work.origin, work.wanted)
        self.reset(opened, work.title, Path(work.path) if work.path else None)
