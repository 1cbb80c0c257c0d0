"""Runs a use case on the window's worker pool, and brings its results to the UI thread."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from workbench.api.jobs import JobContext
from workbench.gui.state.waiting import Activity, in_thread
from workbench.gui.state.workspace import Workspace
from workbench.model.errors import UserError

Result = TypeVar("Result")


class JobRunner(QObject):
    """The Qt adapter for use cases, with progress and Stop. Only the latest one counts.

    Starting another, or opening another project, ends the last without calling its handlers.
    """

    changed = Signal()
    _posted = Signal(object, object)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._jobs: JobContext | None = None
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        workspace.document.replaced.connect(self.drop)
        workspace.closing.connect(self.drop)

    @property
    def busy(self) -> bool:
        return self._jobs is not None

    def start(
        self,
        text: str,
        work: Callable[[JobContext], Result],
        done: Callable[[Result], object],
        failed: Callable[[UserError], object] | None = None,
    ) -> None:
        """`work` runs on a thread. `done` or `failed` is called on the UI thread."""
        self.drop()
        activity = Activity(text)
        jobs = self._jobs = JobContext(self._workspace.pool, activity.hear)
        activity.stop = jobs.stop

        def within_context() -> Result:
            with jobs:
                return work(jobs)

        def end(handler: Callable[[Any], object], outcome: object) -> None:
            if jobs is self._jobs:
                self.drop()
                handler(outcome)

        report = failed or self._workspace.notices.error
        self._workspace.background.when(
            in_thread(within_context), partial(end, done), partial(end, report), activity
        )
        self.changed.emit()

    def post(self, jobs: JobContext, call: Callable[[], object]) -> None:
        """From any thread: have `call` made on the UI thread, if that use case still counts."""
        with suppress(RuntimeError):  # The window may have gone.
            self._posted.emit(jobs, call)

    def stop(self) -> None:
        """End it at once, as the user's Stop does. It fails as stopped."""
        if self._jobs:
            self._jobs.stop()

    def drop(self) -> None:
        """End it without a result, and give its workers time to stay warm."""
        jobs, self._jobs = self._jobs, None
        if jobs:
            jobs.stop(kill=False)
            self.changed.emit()

    def _deliver(self, jobs: JobContext, call: Callable[[], object]) -> None:
        if jobs is self._jobs:
            call()
