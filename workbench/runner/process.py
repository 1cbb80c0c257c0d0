"""One worker process: its pipes, its log and its end."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from workbench.protocol.messages import Event
from workbench.protocol.wire import GREETING, Channel

BOOTSTRAP = str(Path(__file__).with_name("bootstrap.py"))
MAX_LOG_BYTES = 4_000_000
"""The most that is kept of one stretch of output: its start and its end."""

_BACKTRACE = re.compile(r"(?<=Segfault encountered !!!!!!!\n)(?:  File .*\n)+")
_IDLE_FRAME = re.compile(
    r'.*(?:[/"](?:Objects|Python|Include|Modules)/|libc_sigaction|in _start$|in 0x[0-9a-f]+$)'
    r"|.*, in _?Py[A-Z_]"
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def tidy(log: str) -> str:
    """Cut the interpreter's frames out of a native backtrace, and make it look like no traceback.

    They are all there is of one from a compiler that was built without symbols. Colour codes,
    which `mod.show()` writes whatever it writes to, go too.
    """

    def useful(backtrace: re.Match[str]) -> str:
        frames = (line for line in backtrace[0].splitlines() if not _IDLE_FRAME.match(line))
        return "".join(f"  at {line.removeprefix('  File ')}\n" for line in frames)

    return _BACKTRACE.sub(useful, _COLOUR.sub("", log))


def command_for(module: str, python: str = sys.executable) -> list[str]:
    """Runs one of our modules, which need not be installed in `python`."""
    return [python, "-u", "-X", "utf8", BOOTSTRAP, module]


class Process:
    def __init__(self, command: Sequence[str]) -> None:
        self.command = command
        self.greeted = False
        # A file, not a pipe: it never fills, and it still holds the last words after a crash.
        # The process appends through a handle of its own, so ours may seek and truncate.
        handle, name = tempfile.mkstemp(prefix="workbench-log-")
        self._log = os.fdopen(handle, "r+b", buffering=0)
        self._appender = Path(name).open("ab")  # noqa: SIM115
        with suppress(PermissionError):  # Windows keeps a file that is open.
            Path(name).unlink()
        self._log_read = 0
        self._popen = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._appender,
            start_new_session=True,
        )
        assert self._popen.stdout and self._popen.stdin
        self.channel = Channel(Event, self._popen.stdout, self._popen.stdin)
        self.pid = self._popen.pid
        self._meter = psutil.Process(self.pid)

    @property
    def alive(self) -> bool:
        return self._popen.poll() is None

    def receive(self) -> Event | None:
        """The next event, or None once the process has gone."""
        if not self.greeted:
            self.greeted = any(line.endswith(GREETING) for line in self._popen.stdout or ())
        return self.channel.receive()

    def megabytes(self) -> float:
        try:
            return self._meter.memory_info().rss / 1e6
        except psutil.Error:
            return 0.0

    def read_log(self, size: int | None = None) -> str:
        """What was written since the last call, up to the log's `size` at some moment."""
        size = os.fstat(self._log.fileno()).st_size if size is None else size
        start, count = self._log_read, size - self._log_read
        if count <= 0:
            return ""
        self._log_read = size
        if count <= MAX_LOG_BYTES:
            return self._read(start, count)
        half = MAX_LOG_BYTES // 2
        gap = f"\n[{count - MAX_LOG_BYTES:,} bytes of output left out]\n"
        return self._read(start, half) + gap + self._read(size - half, half)

    def clear_log(self) -> None:
        self._log.truncate(0)
        self._log_read = 0

    def kill(self) -> None:
        """End it, with whatever it started. Any thread may call this."""
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
        self._popen.kill()

    def cause_of_death(self) -> str:
        """For a process that has closed its pipe."""
        with suppress(subprocess.TimeoutExpired):
            self._popen.wait(1)
        self.kill()
        code = self._popen.wait()
        if code >= 0:
            return f"exited with status {code}"
        return f"died of {signal.Signals(-code).name} ({signal.strsignal(-code)})"

    def close(self) -> None:
        self.kill()
        self._popen.wait()
        for stream in (self._popen.stdin, self._popen.stdout, self._log, self._appender):
            with suppress(OSError):
                assert stream is not None
                stream.close()

    def _read(self, start: int, count: int) -> str:
        self._log.seek(start)
        return tidy(self._log.read(count).decode(errors="replace"))
