"""Work that a view waits for, of which only the latest counts."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from workbench.analysis.analysis_process import AnalysisProcess
from workbench.analysis.run_snapshots import RunSnapshots, snapshots_of
from workbench.gui.state.waiting import Activity
from workbench.gui.state.workspace import Workspace
from workbench.model.errors import UserError
from workbench.model.run import Run
from workbench.runner.task import then, was_stopped

Result = TypeVar("Result")


class LatestRequest:
    """A view's one pending request. A new one drops the earlier one, whose answer never comes."""

    def __init__(self, workspace: Workspace, failed: Callable[[UserError], object]) -> None:
        self.analysis_process = AnalysisProcess()
        self._background, self._compiler_client, self._failed = (
            workspace.background,
            workspace.compiler_client,
            failed,
        )
        self._open: Future[Any] | None = None
        workspace.closing.connect(self.analysis_process.close)

    def wait(
        self, future: Future[Result], done: Callable[[Result], object], activity: Activity
    ) -> None:
        self._open = future
        self._background.when(
            future,
            lambda result: done(result) if future is self._open else None,
            lambda error: self._failed(error) if future is self._open else None,
            activity,
        )

    def read(self, runs: Sequence[Run], done: Callable[[list[RunSnapshots]], object]) -> None:
        """Have finished runs printed. What cannot be is left out of their courses."""
        self.drop()
        compiler_client, waiting = self._compiler_client, list(runs)

        def carry_on() -> None:
            if not waiting:
                done([RunSnapshots.of(run) for run in runs])
                return
            run = waiting.pop()
            activity = compiler_client.printing()
            printing = compiler_client.engine.printed(run, snapshots_of(run), activity.hear)
            self.wait(then(printing, _unless_stopped), lambda _: carry_on(), activity)

        carry_on()

    def drop(self) -> None:
        self._open = None
        self.analysis_process.stop()


def _unless_stopped(printing: Future[Run]) -> None:
    try:
        printing.result()
    except UserError as error:
        if was_stopped(error):
            raise
