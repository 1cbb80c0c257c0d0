"""The worker's connection to the application: its pipes, cancellation, and exit when the
application ends.
"""

import ctypes
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any

from msgspec import Raw, msgpack

from workbench.model.errors import UserError, missing_package
from workbench.model.project import Limits
from workbench.protocol.message_types import REQUESTS
from workbench.protocol.messages import (
    Abandoned,
    Cancel,
    CrashContext,
    Done,
    Event,
    Preparing,
    Refused,
    Request,
    RestartRequired,
)
from workbench.protocol.wire import GREETING, Channel

_PR_SET_PDEATHSIG = 1


class Cancelled(Exception):
    """The exception that ends a request which the application has cancelled."""


class RestartWorker(Exception):
    """The exception that has the application send the request again, to a fresh process."""


class ApplicationLink:
    """The worker's connection to the application.

    It takes the standard streams for the protocol. Whatever is printed then goes to the log.
    """

    def __init__(self) -> None:
        reader, writer = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._log = os.dup(2)
        writer.write(GREETING)
        writer.flush()
        self._channel: Channel[Request[Any]] = Channel(REQUESTS, reader, writer)
        self._pid = os.getpid()
        self._sending = threading.Lock()
        self._requests: SimpleQueue[tuple[Request[Any], threading.Event]] = SimpleQueue()
        self._cancel = threading.Event()
        self.has_answered = False
        if sys.platform == "linux":
            # The listener notices a closed pipe, but not while native code holds the GIL.
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        threading.Thread(target=self._listen, daemon=True).start()

    def serve(self, handle: Callable[[Request[Any]], object]) -> None:
        """Answer each request with what `handle` returns or raises. Never returns."""
        with suppress(BrokenPipeError):
            while True:
                request, self._cancel = self._requests.get()
                self.send(_answer(handle, request))
                self.has_answered = True
        os._exit(0)

    def send(self, event: Event, flush: bool = True) -> None:
        """Without `flush`, the event goes with the next one."""
        if os.getpid() != self._pid:
            # The user's code forked, and the child came back here. Only one process may answer.
            os._exit(0)
        with self._sending:
            self._channel.send(event, flush)

    @contextmanager
    def crash_context(self, diagnosis: str) -> Iterator[None]:
        """If the process dies in this block, the request is refused with `diagnosis`."""
        self.send(CrashContext(diagnosis))
        try:
            yield
        finally:
            self.send(CrashContext(""))

    @contextmanager
    def limited(self, activity: str, limits: Limits) -> Iterator[None]:
        """Apply `limits` to this block.

        `activity` names the work if it exceeds one. Blocks do not nest.
        """
        self.send(Preparing(activity, limits))
        try:
            yield
        finally:
            self.send(Preparing(""))

    @property
    def cancelled(self) -> bool:
        return self._cancel.is_set()

    def is_idle(self) -> bool:
        """Whether no request is waiting, once the listener has had a moment to read one."""
        time.sleep(0.02)
        return self._requests.empty()

    def check(self) -> None:
        """Raise Cancelled if the application has given the request up."""
        if self.cancelled:
            raise Cancelled

    def log_size(self) -> int:
        return os.lseek(self._log, 0, os.SEEK_END)

    def _listen(self) -> None:
        cancel = threading.Event()
        try:
            while (request := self._channel.receive()) is not None:
                if isinstance(request, Cancel):
                    cancel.set()
                else:
                    cancel = threading.Event()
                    self._requests.put((request, cancel))
        finally:
            os._exit(0)


def _answer(handle: Callable[[Request[Any]], object], request: Request[Any]) -> Event:
    try:
        return Done(Raw(msgpack.encode(handle(request))))
    except Cancelled:
        return Abandoned()
    except RestartWorker:
        return RestartRequired()
    except UserError as error:
        return Refused(str(error), error.line, error.detail)
    except (Exception, SystemExit) as error:
        if missing := missing_package(error):
            return Refused(str(missing))
        message = f"The worker failed. {type(error).__name__}: {error}"
        return Refused(message, detail=traceback.format_exc())
