"""Runs requests off the UI thread, and delivers only the result of the latest."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Signal

from workbench.gui.state.waiting import Activity, BackgroundWork
from workbench.model.errors import UserError

Result = TypeVar("Result")


class LatestRequest(QObject):
    """One pending request. A new one drops the earlier one, whose handlers are never called.

    `changed` comes when a request starts, ends or is dropped. `failed` takes the errors of the
    requests that have no handler of their own, and by default makes notices of them.
    """

    changed = Signal()

    def __init__(
        self, background: BackgroundWork, failed: Callable[[UserError], object] | None = None
    ) -> None:
        super().__init__(background)
        self._background = background
        self._failed = failed or background.report
        self._pending: Future[Any] | None = None
        self._cancel: Callable[[], object] | None = None
        self._successor: Callable[[], object] | None = None

    @property
    def busy(self) -> bool:
        return self._pending is not None

    def wait(
        self,
        future: Future[Result],
        done: Callable[[Result], object],
        activity: Activity | None = None,
        *,
        failed: Callable[[UserError], object] | None = None,
        cancel: Callable[[], object] | None = None,
    ) -> None:
        """Call `done` or `failed` on the UI thread, or `cancel` if the request is dropped first.

        `activity` shows its progress, and lets the user stop it.
        """

        def settle(_: object) -> None:
            if future is not self._pending:
                return
            successor = self._successor
            self._pending = self._cancel = self._successor = None
            self.changed.emit()
            try:
                if successor:
                    successor()
                else:
                    done(future.result())
            except UserError as error:
                (failed or self._failed)(error)

        self._replace(future, cancel)
        self._background.when(future, settle, settle, activity)

    def after_pending(self, start: Callable[[], object]) -> None:
        """Call `start` now, or after the pending request ends, instead of that request's handlers.

        A worker cannot withdraw a request, so this keeps a held-down key from queueing many of
        them.
        """
        if self.busy:
            self._successor = start
        else:
            start()

    def drop(self) -> None:
        """End the pending request without a result."""
        if self.busy:
            self._replace(None, None)

    def _replace(self, future: Future[Any] | None, cancel: Callable[[], object] | None) -> None:
        cancel_earlier = self._cancel
        self._pending, self._cancel, self._successor = future, cancel, None
        if cancel_earlier:
            cancel_earlier()
        self.changed.emit()
