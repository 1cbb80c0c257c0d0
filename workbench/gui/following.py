"""Shows a run from a file, and keeps up with it for as long as it is being recorded."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer

from workbench.gui.waiting import in_thread
from workbench.gui.workspace import Workspace
from workbench.model.errors import UserError
from workbench.storage.run_file import Reader

_POLL_MS = 100


class Follower(QObject):
    """Lives until the run has ended or left the history, and then calls `done`."""

    def __init__(
        self, workspace: Workspace, reader: Reader, done: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__(workspace)
        self._workspace, self._reader, self._done = workspace, reader, done
        self._timer = QTimer(self, singleShot=True, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)
        workspace.closing.connect(self._timer.stop)
        workspace.runs.add(reader.run)
        workspace.selection.set_span(None)
        self._show()

    def _poll(self) -> None:
        reading = in_thread(self._reader.catch_up)
        self._workspace.waiter.when(reading, lambda _: self._show(), self._fail)

    def _fail(self, error: UserError) -> None:
        self._reader.run.interrupt("error", str(error))
        self._workspace.notices.error(error)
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
            runs.conclude(run)
        self._done()
