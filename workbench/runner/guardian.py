"""The parent of each supervised process on Linux and macOS. It kills what that process leaves.

    python guardian.py SOCKET COMMAND...

It starts the command, and waits until the command ends or the application closes SOCKET, a file
descriptor. The kernel closes it even if the application is killed. It writes two lines there:
the command's pid (or minus the errno if it cannot start), and later its exit status.

On Linux it is a subreaper, so it becomes the parent of every orphan below it, and calling `setsid`
is no escape. It imports only the standard library, to start quickly.
"""

import ctypes
import os
import signal
import sys
import threading
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36


def main() -> None:
    application, command = int(sys.argv[1]), sys.argv[2:]
    os.set_inheritable(application, False)
    adopt_orphans()
    try:
        ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
        pid = os.posix_spawnp(
            command[0], command, os.environ, setpgroup=0, setsigdef=ignored_by_python
        )
    except OSError as error:
        report(application, -(error.errno or 1))
        return
    supervise(application, pid)


def adopt_orphans() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def supervise(application: int, pid: int) -> None:
    """Report the child `pid`, wait for its end or the application's, and kill what is left."""

    def kill(*_: object) -> None:
        for send in (os.killpg, os.kill):
            with suppress(ProcessLookupError, PermissionError):
                send(pid, signal.SIGKILL)

    def kill_when_closed() -> None:
        with suppress(OSError):
            os.read(application, 1)
        kill()

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, kill)
    threading.Thread(target=kill_when_closed, daemon=True).start()
    report(application, pid)
    while (ended := os.wait())[0] != pid:
        pass
    kill()
    with suppress(FileNotFoundError):  # Only Linux lists a process's children.
        _kill_orphans()
    report(application, os.waitstatus_to_exitcode(ended[1]))


def _kill_orphans() -> None:
    """Kill the orphans, one generation at a time.

    Killing one makes this process the parent of the next.
    """
    while True:
        killed = []
        with open(f"/proc/self/task/{os.getpid()}/children", "rb") as listing:  # noqa: PTH123
            for child in map(int, listing.read().split()):
                with suppress(PermissionError):
                    os.kill(child, signal.SIGKILL)
                    killed.append(child)
        if not killed:
            return
        for child in killed:
            os.waitpid(child, 0)


def report(application: int, number: int) -> None:
    with suppress(OSError):
        os.write(application, b"%d\n" % number)


if __name__ == "__main__":
    main()
    os._exit(0)
