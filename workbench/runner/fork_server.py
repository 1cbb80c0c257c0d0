"""A process that imports a compiler once, and forks a worker for each request. Linux only.

    python bootstrap.py workbench.runner.fork_server APPLICATION_PID COMPILER

Standard input is a socket. Each message on it is a ForkRequest, with five file descriptors: the
guardian's socket, the working folder, and the worker's three standard streams. The server forks a
guardian, which forks the worker, so the tree is the same as after a plain start. The guardian
reports its own pid, and then what any guardian does.

The server never runs the user's code or a pass. Whenever it cannot give a worker that is as good
as a fresh one, it stops serving, and the application starts a plain process.
"""

import gc
import os
import pkgutil
import runpy
import signal
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, msgpack

from workbench.runner import guardian

WORKER_MODULE = "workbench.worker"
_PRELOAD = "workbench.worker.self_check:preload"
_IMPORT_SECONDS = 60
_MAX_MESSAGE_BYTES = 200_000
_DESCRIPTORS = 5


class ForkRequest(Struct, frozen=True):
    """A request for a worker. A variable whose value is None is removed from its environment."""

    arguments: tuple[bytes, ...]
    variables: dict[bytes, bytes | None]


def main() -> None:
    application, compiler = sys.argv[1:]
    if os.getppid() != int(application):
        # A wrapper may have put this process in a container, where pids mean something else.
        return
    control = socket.socket(fileno=0)
    # If the import hangs and the application is killed, nothing else would end this process.
    signal.alarm(_IMPORT_SECONDS)
    gc.disable()
    pkgutil.resolve_name(_PRELOAD)(compiler)
    gc.freeze()
    gc.enable()
    signal.alarm(0)
    if forked := _serve(control):
        _become_worker(*forked)
        return
    with suppress(ChildProcessError):
        while True:
            os.wait()
    os._exit(0)


def _serve(control: socket.socket) -> tuple[ForkRequest, list[int]] | None:
    """Returns a request in each forked child, and None in the server when it stops serving."""
    files = _loaded_files()
    imported_versions = _versions(files)
    signal.signal(signal.SIGCHLD, _reap)
    with control:
        while True:
            message, descriptors, _, _ = socket.recv_fds(control, _MAX_MESSAGE_BYTES, _DESCRIPTORS)
            usable = len(descriptors) == _DESCRIPTORS and _versions(files) == imported_versions
            if usable and os.fork() == 0:
                control.detach()
                return msgpack.decode(message, type=ForkRequest), descriptors
            for descriptor in descriptors:
                os.close(descriptor)
            if not usable:
                return None


def _reap(*_: object) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _loaded_files() -> set[str]:
    """Modules, shared libraries, and the folders where a package could be installed."""
    modules = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    mappings = Path("/proc/self/maps").read_bytes().splitlines()
    names = (
        *sys.path,
        *(namespace.get("__file__") or "" for namespace in modules),
        *(os.fsdecode(line.split(maxsplit=5)[-1]) for line in mappings),
    )
    return {name for name in names if name.startswith("/")}


def _versions(files: set[str]) -> dict[str, tuple[int, int]]:
    """Changes when the compiler is rebuilt, upgraded or edited."""
    versions = {}
    for name in files:
        with suppress(OSError):
            status = os.stat(name)  # noqa: PTH116 (Path would triple the time)
            versions[name] = (status.st_ino, status.st_ctime_ns)
    return versions


def _become_worker(request: ForkRequest, descriptors: Sequence[int]) -> None:
    application, folder, *streams = descriptors
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()
    os.fchdir(folder)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    for descriptor in (folder, *streams):
        os.close(descriptor)
    guardian.adopt_orphans()
    if pid := os.fork():
        os.setpgid(pid, pid)
        guardian.report(application, os.getpid())
        guardian.supervise(application, pid)
        os._exit(0)
    os.close(application)
    os.setpgid(0, 0)
    for name, value in request.variables.items():
        if value is None:
            os.environb.pop(name, None)
        else:
            os.environb[name] = value
    _reseed()
    sys.argv[:] = [WORKER_MODULE, *map(os.fsdecode, request.arguments)]
    runpy.run_module(WORKER_MODULE, run_name="__main__")


def _reseed() -> None:
    """Reseed, so that each worker draws different numbers.

    Python's `random` already does so after a fork.
    """
    for name in ("numpy.random", "torch"):
        if module := sys.modules.get(name):
            module.seed()


if __name__ == "__main__":
    main()
