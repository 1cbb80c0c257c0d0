"""Replays a trace in a worker, and names the instruction if one takes the worker down."""

from collections.abc import Callable
from concurrent.futures import Future

from workbench.model.project import Limits
from workbench.model.traces.checks import TraceError
from workbench.model.traces.replay import Replay, ReplaySpec
from workbench.protocol import shared_counter
from workbench.protocol.messages import Event
from workbench.protocol.traces import ReplayTrace
from workbench.runner.limits import Interrupted
from workbench.runner.task import Task, then
from workbench.runner.worker import Worker

LIMITS = Limits(seconds=60)
"""For a replay, which takes milliseconds unless TVM hangs."""


def replay(
    worker: Worker, setup: ReplaySpec, on_event: Callable[[Event], None], limits: Limits = LIMITS
) -> tuple[Task[Replay], Future[Replay]]:
    """Replay a trace.

    If an instruction kills the worker, the result names it and holds nothing else.
    """
    file = shared_counter.make()

    def finish(task: Future[Replay]) -> Replay:
        step = shared_counter.take(file)
        try:
            return task.result()
        except Interrupted as error:
            if error.status == "cancelled" or step is None:
                raise
            return Replay(error.status, TraceError(step, str(error)))

    task = worker.submit(ReplayTrace(setup, file), on_event, limits)
    return task, then(task, finish)
