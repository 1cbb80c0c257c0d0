"""Work that a view waits for, of which only the latest counts."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from workbench.analysis.analyst import Analyst
from workbench.gui.waiting import Activity
from workbench.gui.workspace import Workspace
from workbench.model.errors import UserError

Result = TypeVar("Result")


class Inquiry:
    """A view's one open question. Asking again drops the earlier one, whose answer never comes."""

    def __init__(self, workspace: Workspace, failed: Callable[[UserError], object]) -> None:
        self.analyst = Analyst()
        self._waiter, self._failed = workspace.waiter, failed
        self._open: Future[Any] | None = None
        workspace.closing.connect(self.analyst.close)

    def wait(
        self, future: Future[Result], done: Callable[[Result], object], activity: Activity
    ) -> None:
        self._open = future
        self._waiter.when(
            future,
            lambda result: done(result) if future is self._open else None,
            lambda error: self._failed(error) if future is self._open else None,
            activity,
        )

    def drop(self) -> None:
        self._open = None
        self.analyst.stop()
