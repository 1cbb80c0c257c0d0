"""Runs a project and writes its results, keeping what there is when it is stopped."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from workbench.model.errors import UserError
from workbench.model.project import Project
from workbench.model.run import Run
from workbench.protocol.runs import PrintSnapshots, RunRef
from workbench.runner.engine import Engine, OnEvent
from workbench.runner.task import Task, was_stopped
from workbench.storage import run_file

PRINTING_SECONDS = 2.0
"""How long the IR of a stopped run may be printed for, before the run is saved without the rest."""

Reply = TypeVar("Reply")


class RunAndSave:
    """One run of a pipeline, and the saving of its files. Its methods block.

    `stop` may come from a signal handler or another thread. It ends what the worker is doing, and
    from then on the pipeline is not run again. `errors` has the outputs that failed.
    """

    def __init__(self, engine: Engine, on_event: OnEvent = None) -> None:
        self.errors: list[UserError] = []
        self.warnings: list[str] = []
        self._engine, self._on_event = engine, on_event
        self._task: Task[Any] | None = None
        self._stopped = False

    def stop(self) -> None:
        self._stopped = True
        if self._task:
            self._task.stop()

    def run(self, project: Project) -> Run:
        started = self._engine.run(project, on_event=self._on_event)
        self._task = started.task
        if self._stopped:
            started.task.stop()
        return started.finished.result()

    def attempt(self, write: Callable[[], object]) -> None:
        """One output that cannot be written does not cost the others."""
        try:
            write()
        except UserError as error:
            self.errors.append(error)

    def save_module(self, run: Run, path: Path) -> None:
        try:
            self._wait(self._engine.save_module(run, run.final, path))
        except UserError as error:
            if was_stopped(error):
                raise UserError(f"{path} was not written. {error}") from None
            raise

    def save_run(self, run: Run, path: Path) -> None:
        """The IR of a run that killed its worker comes from a replay, unless this was stopped."""
        cause = "It was stopped before all was printed."
        try:
            if not self._stopped:
                self._print(run, seconds=None)
            elif self._engine.worker.pid:
                self._print(run, seconds=PRINTING_SECONDS)
        except UserError as error:
            cause = str(error)
        if Engine.unprinted(run):
            extent = "some" if run.archive.listings else "all"
            self.warnings.append(f"{path} lacks {extent} of the run's IR. {cause}")
        run_file.save(run, path)

    def _print(self, run: Run, seconds: float | None) -> None:
        """With `seconds`, a worker prints only what it holds, and replays nothing."""
        request = PrintSnapshots(RunRef.of(run), tuple(Engine.unprinted(run)), seconds)
        printed = self._wait(self._engine.worker.submit(request, self._on_event))
        run.archive.add(printed.listings, printed.functions)

    def _wait(self, task: Task[Reply]) -> Reply:
        self._task = task
        return task.result()
