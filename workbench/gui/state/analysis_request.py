"""A view's request to print snapshots in the worker, and then analyze them in an analysis
process.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future

from workbench.analysis.analysis_process import AnalysisProcess
from workbench.analysis.run_snapshots import RunSnapshots, snapshots_of
from workbench.gui.state.core import CoreState
from workbench.gui.state.latest_request import LatestRequest
from workbench.model.errors import UserError
from workbench.model.run import Run
from workbench.runner.task import then, was_stopped


class AnalysisRequest(LatestRequest):
    """A view's LatestRequest, with an analysis process of its own that `drop` stops."""

    def __init__(self, core: CoreState, failed: Callable[[UserError], object]) -> None:
        super().__init__(core.background, failed)
        self.analysis_process = AnalysisProcess()
        self._compiler_client = core.compiler_client
        core.closing.connect(self.analysis_process.close)

    def read(self, runs: Sequence[Run], done: Callable[[list[RunSnapshots]], object]) -> None:
        """Have finished runs printed. A snapshot that cannot be printed is left out."""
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
        super().drop()
        self.analysis_process.stop()


def _unless_stopped(printing: Future[Run]) -> None:
    try:
        printing.result()
    except UserError as error:
        if was_stopped(error):
            raise
