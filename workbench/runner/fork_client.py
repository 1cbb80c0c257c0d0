"""The application's end of the fork servers, which give it new workers within milliseconds."""

import os
import select
import signal
import socket
import subprocess
import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack, suppress
from typing import IO, ClassVar

from msgspec import msgpack

from workbench.runner.fork_server import ForkRequest

_PASSED_ON = (b"WORKBENCH_", b"PYTEST_CURRENT_TEST")
"""Prefixes of variables that change while we run and that no import reads."""
_POLL_SECONDS = 0.05


class ForkedGuardian:
    """The guardian of a forked worker. It has the part of Popen's interface that ProcessTree uses.

    It is not our child, so its end shows only as the closing of `connection`.
    """

    def __init__(self, pid: int, connection: socket.socket, stdin: int, stdout: int) -> None:
        self.pid, self.connection = pid, connection
        self.stdin: IO[bytes] = os.fdopen(stdin, "wb")
        self.stdout: IO[bytes] = os.fdopen(stdout, "rb")
        self._ended = False

    def poll(self) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)
        return None

    def wait(self, timeout: float | None = None) -> int:
        """The status stands for that of a guardian which was killed before it could report."""
        self._ended = self._ended or _ready(self.connection, select.POLLRDHUP, timeout)
        if not self._ended:
            raise subprocess.TimeoutExpired("guardian", timeout or 0)
        return -signal.SIGKILL


class ForkServer:
    """A running fork server, shared by all workers that would start in the same way.

    Get one with `acquire`. It ends at the last `release`, which must follow the end of its workers.
    """

    _shared: ClassVar[dict[Hashable, "ForkServer"]] = {}
    _lock = threading.Lock()

    def __init__(self, command: Sequence[str]) -> None:
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._control.settimeout(None)
        with theirs, ExitStack() as on_error:
            on_error.push(self._control)
            theirs.settimeout(None)
            self._process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            on_error.pop_all()
        self._first_variables = _passed_on()
        self._users = 0
        self._has_forked = self._has_refused = False

    @classmethod
    def acquire(cls, command: Sequence[str]) -> "ForkServer":
        """Raises OSError if the command cannot be started."""
        key = (tuple(command), _import_conditions())
        with cls._lock:
            server = cls._shared.get(key)
            if server is None or server._has_refused:
                server = cls._shared[key] = cls(command)
            server._users += 1
            return server

    def release(self) -> None:
        with self._lock:
            self._users -= 1
            if self._users:
                return
            for key in [key for key, server in self._shared.items() if server is self]:
                del self._shared[key]
        self._control.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1 if self._has_forked else 0)
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def fork(
        self, arguments: Sequence[str], log: IO[bytes], cancelled: Callable[[], bool]
    ) -> ForkedGuardian | None:
        """Waits while the server imports the compiler. None if it refuses, or once `cancelled`."""
        variables = dict.fromkeys(self._first_variables) | _passed_on()
        request = ForkRequest(tuple(map(os.fsencode, arguments)), variables)
        with ExitStack() as on_failure, suppress(OSError):
            connection, theirs = socket.socketpair()
            on_failure.push(connection)
            with theirs, ExitStack() as sent:
                connection.settimeout(None)
                theirs.settimeout(None)
                (their_stdin, stdin), (stdout, their_stdout) = os.pipe(), os.pipe()
                for descriptor in (stdin, stdout):
                    on_failure.callback(os.close, descriptor)
                for descriptor in (their_stdin, their_stdout):
                    sent.callback(os.close, descriptor)
                sent.callback(os.close, folder := os.open(".", os.O_PATH))
                descriptors = [theirs.fileno(), folder, their_stdin, their_stdout, log.fileno()]
                socket.send_fds(self._control, [msgpack.encode(request)], descriptors)
            while not _ready(connection, select.POLLIN, _POLL_SECONDS):
                if cancelled():
                    return None
            with connection.makefile("rb", buffering=0) as reports:
                pid = reports.readline()
            if pid:
                self._has_forked = True
                on_failure.pop_all()
                return ForkedGuardian(int(pid), connection, stdin, stdout)
        self._has_refused = True
        return None


def _ready(connection: socket.socket, event: int, seconds: float | None) -> bool:
    poller = select.poll()
    poller.register(connection, event)
    return bool(poller.poll(None if seconds is None else seconds * 1000))


def _passed_on() -> dict[bytes, bytes | None]:
    return {
        name: value for name, value in os.environb.copy().items() if name.startswith(_PASSED_ON)
    }


def _import_conditions() -> Hashable:
    """The inherited process state that an import may depend on.

    A different value needs a different server.
    """
    variables = frozenset(
        item for item in os.environb.copy().items() if not item[0].startswith(_PASSED_ON)
    )
    search_path = os.environ.get("PYTHONPATH")
    folders = search_path.split(os.pathsep) if search_path else []
    return variables, tuple(map(os.path.realpath, folders)), frozenset(os.sched_getaffinity(0))
