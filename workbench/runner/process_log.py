"""The output of a supervised process, kept in a file of bounded size."""

import os
import re
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

MAX_LOG_BYTES = 4_000_000
"""The most that is kept of one stretch of output: its start and its end."""
MAX_FILE_BYTES = 16_000_000
"""Past this, the file is emptied, and what is kept of its unread part moves to memory."""

_BACKTRACE = re.compile(r"(?<=Segfault encountered !!!!!!!\n)(?:  File .*\n)+")
_IDLE_FRAME = re.compile(
    r'.*(?:[/"](?:Objects|Python|Include|Modules)/|libc_sigaction|in _start$|in 0x[0-9a-f]+$)'
    r"|.*, in _?Py[A-Z_]"
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def tidy(log: str) -> str:
    """Clean a log of colour codes, and of the interpreter's frames in a native backtrace.

    The backtrace is also reworded so that it is not mistaken for a Python traceback. With a
    compiler that was built without symbols, it has only the interpreter's frames. `mod.show()`
    writes colour codes even to a file.
    """

    def useful(backtrace: re.Match[str]) -> str:
        frames = (line for line in backtrace[0].splitlines() if not _IDLE_FRAME.match(line))
        return "".join(f"  at {line.removeprefix('  File ')}\n" for line in frames)

    return _BACKTRACE.sub(useful, _COLOUR.sub("", log))


class ProcessLog:
    """A temporary file that a process appends to through `appender`. Any thread may use it.

    Unlike a pipe it never blocks the writer, and its size marks a point in the output.
    """

    def __init__(self) -> None:
        handle, name = tempfile.mkstemp(prefix="workbench-log-")
        self._path = Path(name)
        self._file = os.fdopen(handle, "r+b", buffering=0)
        self.appender = self._path.open("ab")
        self._unlink()
        self._lock = threading.Lock()
        self._position = 0
        self._kept = b""
        self._left_out = 0

    def read(self, size: int | None = None) -> str:
        """What was written since the last call, up to the file's `size` at some moment."""
        with self._lock:
            self._take(size)
            kept, left_out = self._kept, self._left_out
            self._kept, self._left_out = b"", 0
        if left_out:
            half = MAX_LOG_BYTES // 2
            gap = f"\n[{left_out:,} bytes of output left out]\n"
            kept = kept[:half] + gap.encode() + kept[half:]
        return tidy(kept.decode(errors="replace")) if kept else ""

    def empty_if_over(self, size: int = MAX_FILE_BYTES) -> None:
        """Empty a file of over `size` bytes. `read` still gives what it held."""
        with self._lock:
            if self._size() > size:
                self._take(None)
                # A process that is still printing has written more meanwhile.
                self._take(None)
                self._file.truncate(0)
                self._position = 0

    def close(self) -> None:
        self._file.close()
        self.appender.close()
        self._unlink()

    def _take(self, size: int | None) -> None:
        """Add the unread bytes up to `size` to those kept, and drop the middle of the whole."""
        if size is not None and size <= self._position:
            return
        start = self._position
        end = self._position = self._size() if size is None else min(size, self._size())
        half = MAX_LOG_BYTES // 2
        if end - start > MAX_LOG_BYTES:
            new = self._bytes(start, half) + self._bytes(end - half, half)
        else:
            new = self._bytes(start, max(end - start, 0))
        self._left_out += max(end - start - len(new), 0)
        self._kept += new
        if len(self._kept) > MAX_LOG_BYTES:
            self._left_out += len(self._kept) - MAX_LOG_BYTES
            self._kept = self._kept[:half] + self._kept[-half:]

    def _size(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def _bytes(self, start: int, count: int) -> bytes:
        self._file.seek(start)
        return self._file.read(count)

    def _unlink(self) -> None:
        with suppress(PermissionError):  # Windows keeps a file that is open.
            self._path.unlink(missing_ok=True)
