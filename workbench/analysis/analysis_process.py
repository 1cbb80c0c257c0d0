"""Runs an analysis function in a process of its own.

Layout and alignment hold the GIL, so a thread would stall the window and could not be cancelled.
Arguments and results travel by their type annotations, which msgspec must understand.
"""

import importlib
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, ParamSpec, TypeVar, get_type_hints

from msgspec import msgpack

from workbench.protocol.link import ApplicationLink
from workbench.protocol.messages import Compute
from workbench.runner.process import command_for
from workbench.runner.task import Task, then
from workbench.runner.worker import Worker

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class AnalysisProcess:
    """A process that runs analysis functions, one call at a time.

    A new call stops the one before. The process starts on first use.
    """

    def __init__(self) -> None:
        self._worker = Worker(command_for("workbench.analysis.analysis_process"))
        self._task: Task[bytes] | None = None

    def compute(
        self,
        function: Callable[Arguments, Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Future[Result]:
        """Call `function` in the process.

        It must be a module-level function with full annotations.
        """
        self.stop()
        named = dict(zip(function.__code__.co_varnames, args, strict=False)) | kwargs
        encoded = {name: msgpack.encode(value) for name, value in named.items()}
        self._task = self._worker.submit(Compute(function.__module__, function.__name__, encoded))
        kind = get_type_hints(function)["return"]
        return then(self._task, lambda task: msgpack.decode(task.result(), type=kind))

    def stop(self) -> None:
        if self._task:
            self._task.stop()

    def close(self) -> None:
        self._worker.close()


def _answer(request: Any) -> bytes:
    function = getattr(importlib.import_module(request.module), request.function)
    kinds = get_type_hints(function)
    given = {name: msgpack.decode(data, type=kinds[name]) for name, data in request.given.items()}
    return msgpack.encode(function(**given))


if __name__ == "__main__":
    ApplicationLink().serve(_answer)
