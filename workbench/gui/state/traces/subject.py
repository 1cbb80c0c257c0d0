"""The function that the trace is paired with, and the ways to get one."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from workbench.gui.state.waiting import Activity
from workbench.gui.state.workspace import Workspace
from workbench.model.errors import UserError
from workbench.model.project import Input, Project
from workbench.model.traces import replay
from workbench.model.traces.replay import Functions
from workbench.protocol.messages import Request
from workbench.protocol.runs import RunRef
from workbench.protocol.traces import InputFunctions, SnapshotFunctions, WorkloadFunctions
from workbench.runner.task import Task


class Subject(QObject):
    """It holds copies of the functions, so it outlives their file, their run and their worker.

    `wanted` is the function that the user picked among them. `origin` says where they are from.
    """

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.functions: Functions = {}
        self.wanted: str | None = None
        self.origin = ""
        self._reading: Task[Functions] | None = None

    def pick(self, name: str) -> None:
        self.wanted = name
        self.changed.emit()

    def clear(self) -> None:
        self.take({}, "")

    def from_file(self, path: Path) -> None:
        """The user picked it, so it may run."""
        self._read(InputFunctions(Project(Input(str(path.absolute())))), path.name)

    def from_stage(self) -> None:
        """The IR at the selected pass; before any run, the project's input."""
        workspace = self._workspace
        project = workspace.backend.runnable() if workspace.selection.run is None else None
        if project and project.input:
            self._read(InputFunctions(project), project.input.name)
            return
        point = workspace.selection.point()
        if point is None:
            raise UserError("The run has no IR yet.")
        run, number, label = point
        request = SnapshotFunctions(RunRef.of(run), number)
        self._read(request, f"the run, {label}", workspace.selection.function)

    def from_workload(self, stored: str, origin: str, failed: Callable[[UserError], None]) -> None:
        self._read(WorkloadFunctions(stored), origin, failed=failed)

    def _read(
        self,
        request: Request[Functions],
        origin: str,
        preferred: str | None = None,
        failed: Callable[[UserError], None] | None = None,
    ) -> None:
        workspace, activity = self._workspace, Activity(f"Reading {origin}")
        task = self._reading = workspace.backend.worker.submit(request, activity.hear)
        activity.stop = task.stop

        def arrived(functions: Functions) -> None:
            if task is self._reading:
                if not functions:
                    raise UserError(replay.NO_FUNCTION)
                workspace.notices.withdraw("error", "pairing")
                self.take(functions, origin, preferred if preferred in functions else None)

        workspace.waiter.when(task, arrived, failed, activity)

    def take(self, functions: Functions, origin: str, wanted: str | None = None) -> None:
        self._reading = None
        self.functions, self.origin, self.wanted = functions, origin, wanted
        self.changed.emit()
