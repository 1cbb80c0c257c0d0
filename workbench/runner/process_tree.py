"""Starts a command so that it and all its descendants can be measured, and killed together."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from workbench.runner.fork_client import ForkedGuardian

_GUARDIAN = str(Path(__file__).with_name("guardian.py"))
_PROC_LISTS_CHILDREN = Path("/proc/thread-self/children").exists()
_LISTING_PAUSE = 100
"""Descendants are listed again after this many times the CPU time that the last listing took."""

Fork = Callable[[IO[bytes]], ForkedGuardian | None]
"""Gets a piped process that writes to this log from a fork server, if it can."""


class ProcessTree:
    """A command's process and its descendants. `pid` is the command's own.

    With `piped`, standard input and output are pipes. Otherwise there is no input, and all output
    goes to `log`. If `fork` gives a process, the command is not started.
    """

    def __init__(
        self,
        command: Sequence[str],
        log: IO[bytes],
        piped: bool,
        cwd: Path | None = None,
        fork: Fork | None = None,
    ) -> None:
        def start(words: Sequence[str], inherited: Sequence[int] = ()) -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                words,
                stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
                stdout=subprocess.PIPE if piped else log,
                stderr=log,
                cwd=cwd,
                pass_fds=inherited,
                start_new_session=True,
            )

        self._status: int | None = None
        self._root: subprocess.Popen[bytes] | ForkedGuardian
        if sys.platform == "win32":
            self._root = start(command)
            self.pid = self._root.pid
            self._job = _JobObject(self.pid)
        else:
            if fork and (forked := fork(log)):
                self._root, self._socket = forked, forked.connection
            else:
                self._socket, theirs = socket.socketpair()
                self._socket.settimeout(None)
                with theirs:
                    guardian = [sys.executable, "-I", "-S", _GUARDIAN, str(theirs.fileno())]
                    self._root = start([*guardian, *command], inherited=[theirs.fileno()])
            self._reports = self._socket.makefile("rb")
            self.pid = int(self._reports.readline() or -1)
            if self.pid < 0:
                self._root.wait()
                self.close()
                raise OSError(-self.pid, os.strerror(-self.pid), command[0])
        self.stdin, self.stdout = self._root.stdin, self._root.stdout
        self._members: list[tuple[psutil.Process, int]] = []
        self._next_listing = 0.0

    @property
    def alive(self) -> bool:
        return self._root.poll() is None

    def megabytes(self, exact_above: float) -> float:
        """The tree's resident memory. Only one thread may call this.

        A forked child shares pages with its parent. Counting them once is slow, so that is done
        only when the plain sum is over `exact_above`.
        """
        if time.monotonic() >= self._next_listing:
            began = time.thread_time()
            self._members = self._list_members()
            self._next_listing = time.monotonic() + _LISTING_PAUSE * (time.thread_time() - began)
        readings = {}
        resident = {}
        for process, parent in self._members:
            with suppress(psutil.Error):
                readings[process.pid] = reading = process.memory_info()
                # Between vfork and exec, a child reports its parent's memory as its own.
                if reading != readings.get(parent):
                    resident[process] = reading.rss
        total = sum(resident.values())
        if len(resident) > 1 and total > exact_above * 1e6:
            total = max(*resident.values(), sum(map(_unshared_bytes, resident)))
        return total / 1e6

    def kill(self) -> None:
        """Kill every process of the tree, without waiting. Any thread may call this."""
        if sys.platform == "win32":
            self._job.terminate()
            self._root.kill()
            return
        if not _PROC_LISTS_CHILDREN:
            # The guardian cannot find those that left the process group.
            for process, _ in self._list_members():
                with suppress(psutil.Error):
                    process.kill()
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def wait(self, seconds: float | None = None) -> int | None:
        """The command's exit status, negative for a signal. None if it runs after `seconds`."""
        with suppress(subprocess.TimeoutExpired):
            status = self._root.wait(seconds)
            if self._status is None and sys.platform != "win32":
                report = self._reports.readline()
                if not report:  # The guardian itself was killed.
                    with suppress(ProcessLookupError, PermissionError):
                        os.killpg(self.pid, signal.SIGKILL)
                status = int(report or status)
            if self._status is None:
                self._status = status
        return self._status

    def close(self) -> None:
        """Release the pipes of a tree that has ended."""
        if sys.platform == "win32":
            self._job.close()
        else:
            self._reports.close()
            self._socket.close()
        for stream in filter(None, (self._root.stdin, self._root.stdout)):
            with suppress(OSError):
                stream.close()

    def _list_members(self) -> list[tuple[psutil.Process, int]]:
        """Each process with its parent's pid, parents first. A guardian is left out."""
        members = []
        if _PROC_LISTS_CHILDREN:
            # psutil would read the parent of every process on the machine.
            parents = [self._root.pid] if self.alive else []
            for parent in parents:
                for child in _linux_children(parent):
                    with suppress(psutil.Error):
                        members.append((psutil.Process(child), parent))
                        parents.append(child)
        elif self.alive:
            # On Windows, a virtual environment's python.exe only launches the real interpreter.
            with suppress(psutil.Error):
                first = psutil.Process(self.pid)
                for process in (first, *first.children(recursive=True)):
                    with suppress(psutil.Error):
                        members.append((process, process.ppid()))
        return members


def _linux_children(pid: int) -> list[int]:
    children: list[int] = []
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                children += map(int, (thread / "children").read_bytes().split())
    return children


def _unshared_bytes(process: psutil.Process) -> int:
    """Resident memory, where Linux divides each shared page among those that share it."""
    with suppress(psutil.Error):
        if sys.platform == "linux":
            with suppress(psutil.AccessDenied):
                return process.memory_full_info().pss
        return process.memory_info().rss
    return 0


if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    class _JobObject:
        """A Windows job object. Its processes are killed when it closes, as when we are killed."""

        _EXTENDED_LIMIT_INFORMATION = 9
        _KILL_ON_JOB_CLOSE = 0x2000
        _SET_QUOTA_AND_TERMINATE = 0x0101

        def __init__(self, pid: int) -> None:
            kernel = self._kernel = ctypes.WinDLL("kernel32")
            kernel.CreateJobObjectW.restype = kernel.OpenProcess.restype = wintypes.HANDLE
            self._handle = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))
            # JOBOBJECT_EXTENDED_LIMIT_INFORMATION has 144 bytes, with LimitFlags at byte 16.
            limits = (wintypes.DWORD * 36)(0, 0, 0, 0, self._KILL_ON_JOB_CLOSE)
            kernel.SetInformationJobObject(
                self._handle, self._EXTENDED_LIMIT_INFORMATION, limits, ctypes.sizeof(limits)
            )
            process = wintypes.HANDLE(kernel.OpenProcess(self._SET_QUOTA_AND_TERMINATE, False, pid))
            kernel.AssignProcessToJobObject(self._handle, process)
            kernel.CloseHandle(process)

        def terminate(self) -> None:
            self._kernel.TerminateJobObject(self._handle, 1)

        def close(self) -> None:
            self._kernel.CloseHandle(self._handle)
            self._handle = wintypes.HANDLE()
