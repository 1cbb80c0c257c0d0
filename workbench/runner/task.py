"""A request on its way through a worker, and the rules for when that worker must be killed."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

import psutil

from workbench.model.errors import UserError
from workbench.model.project import Limits
from workbench.model.run import Status
from workbench.protocol.messages import Event, Request

Reply = TypeVar("Reply")
Result = TypeVar("Result")

STOP_GRACE = 0.4
"""How long a stopped request has to end by itself, which keeps the worker warm."""
ABANDON_GRACE = 3.0
"""The same for one that is merely no longer wanted. A new worker takes about as long."""


class Interrupted(UserError):
    """A request ended with no reply: it was stopped, passed a limit, or killed its worker."""

    def __init__(self, status: Status, message: str, detail: str = "") -> None:
        super().__init__(message, detail=detail)
        self.status = status


def stopped() -> Interrupted:
    return Interrupted("cancelled", "Stopped on request.")


def was_stopped(error: BaseException | None) -> bool:
    return isinstance(error, Interrupted) and error.status == "cancelled"


def then(task: Future[Reply], finish: Callable[[Future[Reply]], Result]) -> Future[Result]:
    """A future of what `finish` makes of the ended task, or of what it raises."""
    result: Future[Result] = Future()

    def relay(ended: Future[Reply]) -> None:
        try:
            result.set_result(finish(ended))
        except Exception as error:
            result.set_exception(error)

    task.add_done_callback(relay)
    return result


def memory_ceiling() -> float:
    """The default limit, in megabytes."""
    return psutil.virtual_memory().total * 0.75 / 1e6


class Task(Future[Reply]):
    """Fails with UserError or Interrupted. Callbacks run on the worker's own thread."""

    def __init__(
        self, request: Request[Reply], on_event: Callable[[Event], None] | None, limits: Limits
    ) -> None:
        super().__init__()
        self.request = request
        self.on_event = on_event or (lambda event: None)
        self.unwanted = False
        self._limits = limits
        self._ceiling = memory_ceiling()
        self._armed: float | None = None
        self._stop_by = self._abandon_by = math.inf

    def stop(self) -> None:
        """End it within a second, killing the worker if need be."""
        self._stop_by = min(self._stop_by, time.monotonic() + STOP_GRACE)
        self.unwanted = True

    def abandon(self) -> None:
        """End it soon. Preparation, such as a long parse, is let finish for the next request."""
        self._abandon_by = min(self._abandon_by, time.monotonic() + ABANDON_GRACE)
        self.unwanted = True

    def arm(self) -> None:
        self._armed = time.monotonic()

    def breach(self, megabytes: float) -> Interrupted | None:
        """Why a worker of this size must be killed now, if it must."""
        now, seconds = time.monotonic(), self._limits.seconds
        ceiling = self._ceiling
        if now > self._stop_by or (self._armed and now > self._abandon_by):
            return stopped()
        if self._armed:
            ceiling = self._limits.megabytes or ceiling
            if seconds and now - self._armed > seconds:
                message = f"It was still running after the limit of {seconds:g} s."
                return Interrupted("timeout", f"{message} Raise the limit if it is only slow.")
        if megabytes > ceiling:
            message = (
                f"The worker reached {megabytes:,.0f} MB, past the limit of {ceiling:,.0f} MB."
            )
            return Interrupted("out-of-memory", f"{message} Raise the limit if it needs that much.")
        return None
