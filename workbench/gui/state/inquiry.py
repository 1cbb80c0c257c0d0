"""Work that a view waits for, of which only the latest counts."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from workbench.analysis.analyst import Analyst
from workbench.analysis.course import Course, snapshots_of
from workbench.gui.state.waiting import Activity
from workbench.gui.state.workspace import Workspace
from workbench.model.errors import UserError
from workbench.model.run import Run
from workbench.runner.task import then, was_stopped

Result = TypeVar("Result")


class Inquiry:
    """A view's one open question. Asking again drops the earlier one, whose answer never comes."""

    def __init__(self, workspace: Workspace, failed: Callable[[UserError], object]) -> None:
        self.analyst = Analyst()
        self._waiter, self._backend, self._failed = workspace.waiter, workspace.backend, failed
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

    def read(self, runs: Sequence[Run], done: Callable[[list[Course]], object]) -> None:
        """Have finished runs printed. What cannot be is left out of their courses."""
        self.drop()
        backend, waiting = self._backend, list(runs)

        def carry_on() -> None:
            if not waiting:
                done([Course.of(run) for run in runs])
                return
            run = waiting.pop()
            activity = backend.printing()
            printing = backend.engine.printed(run, snapshots_of(run), activity.hear)
            self.wait(then(printing, _unless_stopped), lambda _: carry_on(), activity)

        carry_on()

    def drop(self) -> None:
        self._open = None
        self.analyst.stop()


def _unless_stopped(printing: Future[Run]) -> None:
    try:
        printing.result()
    except UserError as error:
        if was_stopped(error):
            raise
