"""A worker for experiments, apart from the one that does the user's runs."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil
from msgspec.structs import replace

from workbench.model.catalogue import Catalogue
from workbench.model.project import Limits, Project
from workbench.model.run import Run
from workbench.protocol.messages import Event, Progress, Request
from workbench.protocol.runs import Describe, PrintSnapshots, RunRef
from workbench.runner.engine import Engine
from workbench.runner.task import Reply, Task, stopped, was_stopped
from workbench.runner.worker import Worker

GENEROUS_SECONDS = 300.0
"""The time limit where the project sets none, and the least that a build gets."""
_LOWEST_PRIORITY = 19


class Stopped(BaseException):
    """Unwinds an experiment. It is no UserError, since experiments carry on past those."""


class Lab:
    """Its methods block, and belong on one thread. Any thread may `stop` it, for good."""

    def __init__(self, worker: Worker, listener: Callable[[Event], None] = lambda event: None):
        self._worker, self._engine, self._listener = worker, Engine(worker), listener
        self._stopped = threading.Event()
        self._task: Task[Any] | None = None
        self._kill = True

    def stop(self, kill: bool = True) -> None:
        """Without `kill`, the worker is given time to end what it does, and so stays warm."""
        self._kill = kill
        self._stopped.set()
        self._give_up()

    def check(self) -> None:
        if self._stopped.is_set():
            raise Stopped

    def say(self, text: str, done: int = 0, total: int = 0) -> None:
        """Report progress, unless it is time to stop."""
        self.check()
        self.report(text, done, total)

    def report(self, text: str, done: int, total: int) -> None:
        """Any thread may call this."""
        self._listener(Progress(text, done, total))

    def ask(
        self,
        request: Request[Reply],
        limits: Limits,
        on_event: Callable[[Event], None] | None = None,
        without_plugins: bool = False,
    ) -> Reply:
        """`without_plugins` uses a second process. The request must not make it import any."""
        self.check()
        worker = self._worker.second() if without_plugins else self._worker
        task = worker.submit(request, on_event, limits)
        self._await(task)
        return task.result()

    def give_way(self) -> None:
        """Have the worker's process, until it is replaced, use only time that no other wants."""
        if pid := self._worker.pid:
            with suppress(psutil.Error):
                psutil.Process(pid).nice(_LOWEST_PRIORITY)

    def catalogue(self, project: Project) -> Catalogue:
        return self.ask(Describe(project), Limits())

    def run(self, project: Project, reuse: bool = False) -> Run:
        """Run a project, with a generous time limit if it has none."""
        self.check()
        started = self._engine.run(replace(project, limits=limited(project.limits)), reuse)
        self._await(started.task)
        run = started.finished.result()
        run.project = project
        return run

    def printed(self, run: Run, numbers: list[int]) -> None:
        """Get snapshots into the run's archive, so that they outlive this worker."""
        printed = self.ask(
            PrintSnapshots(RunRef.of(run), tuple(numbers)), patient(run.project.limits)
        )
        run.archive.add(printed.listings, printed.functions)

    def _await(self, task: Task[Any]) -> None:
        self._task = task
        if self._stopped.is_set():
            self._give_up()
        error = task.exception()
        if was_stopped(error):
            raise Stopped
        self.check()

    def _give_up(self) -> None:
        if task := self._task:
            (task.stop if self._kill else task.abandon)()


def limited(limits: Limits) -> Limits:
    return replace(limits, seconds=limits.seconds or GENEROUS_SECONDS)


def patient(limits: Limits) -> Limits:
    """For work that is not the pipeline's, such as a build."""
    return replace(limits, seconds=max(limits.seconds or 0, GENEROUS_SECONDS))


def unless_stopped(experiment: Callable[[], Reply]) -> Reply:
    """Do an experiment, and end as a stopped request does if its lab is stopped."""
    try:
        return experiment()
    except Stopped:
        raise stopped() from None
