"""What the window and the command line both do to a trace, when that takes several requests."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from itertools import islice
from typing import Any, TypeVar

from msgspec.structs import replace

from workbench.model.errors import UserError
from workbench.model.project import Limits
from workbench.model.traces.checks import Fault
from workbench.model.traces.measurement import Bench, Timing, Variant
from workbench.model.traces.replay import Replay, Setup, seeds_after
from workbench.model.traces.trace import Trace
from workbench.protocol import beacon
from workbench.protocol.messages import Event, Progress, Request
from workbench.protocol.traces import Measure, ReplayTrace, Vary
from workbench.runner.task import Interrupted, Task, stopped, then, was_stopped
from workbench.runner.worker import Worker

LIMITS = Limits(seconds=60)
"""For a replay, which takes milliseconds unless TVM hangs."""

_SLOWDOWN = 10
"""A variant is given up once it has taken this many times as long as the unscheduled function."""
_DRAWS = 20
"""How many times as many variants as are wanted are drawn, in search of different ones."""

Reply = TypeVar("Reply")


def replay(
    worker: Worker, setup: Setup, on_event: Callable[[Event], None], limits: Limits = LIMITS
) -> tuple[Task[Replay], Future[Replay]]:
    """If an instruction takes the worker down, the result names it, and holds nothing else."""
    file = beacon.make()

    def finish(task: Future[Replay]) -> Replay:
        step = beacon.take(file)
        try:
            return task.result()
        except Interrupted as error:
            if error.status == "cancelled" or step is None:
                raise
            return Replay(error.status, Fault(step, str(error)))

    task = worker.submit(ReplayTrace(setup, file), on_event, limits)
    return task, then(task, finish)


class Trial:
    """Measurements of one function, a request each, so that a crash costs only one of them.

    Its methods wait for the worker. Any thread may call `stop`.
    """

    def __init__(
        self, worker: Worker, setup: Setup, bench: Bench, on_event: Callable[[Event], None]
    ) -> None:
        self._worker, self._setup, self._bench, self._on_event = worker, setup, bench, on_event
        self._task: Task[Any] | None = None
        self._stopped = False
        self._limits = Limits()
        self._stage = Progress("")

    def stop(self) -> None:
        self._stopped = True
        if self._task:
            self._task.stop()

    def baseline(self) -> Timing:
        """The unscheduled function. Call this first."""
        self._stage, began = Progress("Unscheduled"), time.monotonic()
        timing = self._measure(())
        seconds = max(LIMITS.seconds or 0, _SLOWDOWN * (time.monotonic() - began))
        self._limits = Limits(round(seconds))
        return timing

    def scheduled(self) -> Variant:
        self._stage = Progress("Scheduled")
        return self._try(self._setup.trace)

    def variants(self, count: int) -> Iterator[Variant]:
        """Fewer than `count` if no more that differ are found. As in tuning, decisions that do not
        apply are drawn again; the last such is given at the end, if some are lacking.
        """
        seen, refused = [self._setup.trace], None
        for seed in islice(seeds_after(self._setup.seed), count * _DRAWS):
            made = len(seen) - 1
            if made == count:
                break
            self._stage = Progress(f"Variant {made + 1} of {count}", made, count)
            try:
                trace = self._ask(Vary(replace(self._setup, seed=seed), self._bench.target))
            except UserError as error:
                refused = self._failed((), error)
                continue
            if trace not in seen:
                seen.append(trace)
                yield self._try(trace)
        if refused and len(seen) <= count:
            yield refused

    def _try(self, trace: Trace) -> Variant:
        try:
            return Variant(trace, self._measure(trace))
        except UserError as error:
            return self._failed(trace, error)

    def _failed(self, trace: Trace, error: UserError) -> Variant:
        if was_stopped(error):
            raise error
        return Variant(trace, error=str(error))

    def _measure(self, trace: Trace) -> Timing:
        return self._ask(Measure(replace(self._setup, trace=trace, provider=None), self._bench))

    def _ask(self, request: Request[Reply]) -> Reply:
        def relay(event: Event) -> None:
            if isinstance(event, Progress):
                self._on_event(replace(self._stage, text=f"{self._stage.text}: {event.text}"))

        self._on_event(self._stage)
        task = self._worker.submit(request, relay, self._limits)
        self._task = task
        if self._stopped:
            task.stop()
            raise stopped()
        return task.result()
