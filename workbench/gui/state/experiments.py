"""Long work in a worker of its own, which never delays the user's run and may die freely."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from workbench.analysis.experiments.lab import Lab, unless_stopped
from workbench.gui.state.waiting import Activity, in_thread
from workbench.gui.state.workspace import Workspace
from workbench.model.errors import UserError
from workbench.runner.worker import Worker

Result = TypeVar("Result")


class Experiments(QObject):
    """Does one at a time: starting another, or opening another project, ends the last unheard.

    With `keep_warm`, the worker stays from one experiment to the next, until `release`.
    """

    changed = Signal()
    _posted = Signal(object, object)

    def __init__(self, workspace: Workspace, keep_warm: bool = False) -> None:
        super().__init__(workspace)
        self._workspace, self._keep_warm = workspace, keep_warm
        self._worker: Worker | None = None
        self._lab: Lab | None = None
        self._latest: Future[Any] | None = None
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        workspace.document.replaced.connect(self.release)
        workspace.closing.connect(self.release)

    @property
    def busy(self) -> bool:
        return self._lab is not None

    def start(
        self,
        text: str,
        work: Callable[[Lab], Result],
        done: Callable[[Result], object],
        failed: Callable[[UserError], object] | None = None,
    ) -> None:
        """`work` runs on a thread. `done` or `failed` comes on the UI thread, as for a Waiter."""
        self.drop()
        worker = self._worker = self._worker or Worker()
        activity, earlier = Activity(text), self._latest
        lab = self._lab = Lab(worker, activity.hear)
        activity.stop = lab.stop

        def in_turn() -> Result:
            wait([earlier] if earlier else [])
            return unless_stopped(partial(work, lab))

        def end(handler: Callable[[Any], object], outcome: object) -> None:
            if lab is self._lab:
                self.drop()
                handler(outcome)

        self._latest = in_thread(in_turn)
        report = failed or self._workspace.notices.error
        self._workspace.waiter.when(
            self._latest, partial(end, done), partial(end, report), activity
        )
        self.changed.emit()

    def post(self, lab: Lab, call: Callable[[], object]) -> None:
        """From any thread: have `call` made on the UI thread, if that experiment still counts."""
        with suppress(RuntimeError):  # The window may have gone.
            self._posted.emit(lab, call)

    def stop(self) -> None:
        """As the user's Stop does: the experiment fails as stopped."""
        if self._lab:
            self._lab.stop()

    def drop(self) -> None:
        lab, self._lab = self._lab, None
        if lab:
            lab.stop(kill=not self._keep_warm)
            self.changed.emit()
        if not self._keep_warm:
            self._close_worker()

    def release(self) -> None:
        self.drop()
        self._close_worker()

    def _close_worker(self) -> None:
        if self._worker:
            in_thread(self._worker.close)
            self._worker = None

    def _deliver(self, lab: Lab, call: Callable[[], object]) -> None:
        if lab is self._lab:
            call()
