"""Shows a run from a file, and keeps up with it for as long as it is being recorded."""

from collections.abc import Callable
from concurrent.futures import Future

from PySide6.QtCore import QObject, QTimer

from workbench.gui.state.performance_tabs import PROFILE_TAB
from workbench.gui.state.waiting import Activity, in_thread
from workbench.gui.state.workspace import Workspace
from workbench.model.errors import UserError
from workbench.model.run import Run
from workbench.runner.script import ScriptCommand, SupervisedScript
from workbench.storage.run_file import RunFileReader

_POLL_MS = 100


class RunFileFollower(QObject):
    """A reader that keeps a run up to date while its file is being recorded.

    It lives until the run has ended or left the history. `amend` sees the run before it is
    announced.
    """

    def __init__(
        self,
        workspace: Workspace,
        reader: RunFileReader,
        amend: Callable[[Run], None] = lambda run: None,
    ) -> None:
        super().__init__(workspace)
        self._workspace, self._reader, self._amend = workspace, reader, amend
        self._timer = QTimer(self, singleShot=True, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)
        workspace.closing.connect(self._timer.stop)
        workspace.runs.add(reader.run)
        workspace.selection.set_span(None)
        if reader.run.profile:
            workspace.performance_tabs.reveal(PROFILE_TAB)
        else:
            workspace.reveal.emit("Timeline")
        self._show()

    def _poll(self) -> None:
        reading = in_thread(self._reader.catch_up)
        self._workspace.background.when(reading, lambda _: self._show(), self._fail)

    def _fail(self, error: UserError) -> None:
        self._reader.run.interrupt("error", str(error))
        self._show()

    def _show(self) -> None:
        run, runs = self._reader.run, self._workspace.runs
        if run in runs.history and run.status == "running":
            runs.progressed.emit()
            self._timer.start()
            return
        self._reader.close()
        self.deleteLater()
        if run in runs.history:
            self._amend(run)
            runs.conclude(run)


class RecordingLaunch(QObject):
    """A script that runs under the recorder, whose run and output are shown as they come."""

    def __init__(self, workspace: Workspace, script: ScriptCommand) -> None:
        self._process = SupervisedScript(script)
        super().__init__(workspace)
        self._workspace, self._script = workspace, script
        self._run: Run | None = None
        self._opening = self._concluded = False
        self._ended: Future[None] = Future()
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)
        self._timer.start()
        workspace.closing.connect(self._close)
        activity = Activity(f"Recording {script.name}", self._process.stop)
        workspace.background.when(self._ended, lambda _: None, activity=activity)

    def _poll(self) -> None:
        alive, run = self._process.check(), self._run
        if run is None and not self._opening and self._process.has_file():
            self._opening = True
            reading = in_thread(lambda: RunFileReader(self._script.output))
            self._workspace.background.when(reading, self._follow, self._close)
        elif run is None and not self._opening and not alive:
            self._close(self._process.refusal())
        elif run:
            if self._process.take_output(run):
                self._workspace.runs.progressed.emit()
            if run not in self._workspace.runs.history or (self._concluded and not alive):
                self._close()

    def _follow(self, reader: RunFileReader) -> None:
        self._run = reader.run
        self._workspace.own_recordings.add(reader.run.uid)
        self._workspace.settings.remember(self._script.output)
        RunFileFollower(self._workspace, reader, self._conclude)

    def _conclude(self, run: Run) -> None:
        self._process.explain(run)
        self._concluded = True

    def _close(self, error: UserError | None = None) -> None:
        if self._ended.done():
            return
        self._timer.stop()
        self._process.close()
        self.deleteLater()
        if error:
            self._ended.set_exception(error)
        else:
            self._ended.set_result(None)
