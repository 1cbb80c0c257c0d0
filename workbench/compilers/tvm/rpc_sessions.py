"""Opens a session on TVM's RPC server, directly or through its tracker, within a time limit."""

import socket
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

from tvm import rpc

from workbench.compilers.tvm.schedules.replaying import cause_of
from workbench.model.errors import UserError
from workbench.model.traces.measurement import RpcAddress

CONNECT_SECONDS = 10.0
QUEUE_SECONDS = 120.0
"""How long to wait for a tracker to have a free server."""


def connect(remote: RpcAddress, say: Callable[[str], None]) -> Any:
    """An RPCSession. Raises UserError, which names the server or the tracker."""
    place = f"the RPC {remote.kind} at {remote.host}:{remote.port}"
    say(f"Connecting to {place}")
    try:
        if remote.kind == "server":
            return _within(
                CONNECT_SECONDS,
                lambda: rpc.connect(remote.host, remote.port, remote.key),
                "It may be busy with another client, or be another kind of server.",
            )
        tracker = _within(CONNECT_SECONDS, lambda: _tracker(remote), "Is it an RPC tracker?")
        say(f"Waiting for a free server with the key {remote.key}")
        return _within(
            QUEUE_SECONDS,
            lambda: tracker.request(remote.key),
            "Every server with that key is busy or cannot be reached.",
        )
    except Exception as error:
        cause = str(error) if isinstance(error, UserError) else cause_of(error)
        raise UserError(f"Cannot use {place}. {cause}") from None


def upload(executable: Any, session: Any) -> Any:
    """The server links the archive, so this machine needs no cross-linker."""
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder) / f"{Path(folder).name}.tar"
        executable.export_library(str(archive))
        session.upload(str(archive))
        return session.load_module(archive.name)


def _tracker(remote: RpcAddress) -> Any:
    # TVM would retry a closed port for a minute, and wait for an unknown key for ever.
    socket.create_connection((remote.host, remote.port), CONNECT_SECONDS).close()
    tracker = rpc.connect_tracker(remote.host, remote.port)
    keys = {server["key"].partition(":")[2] for server in tracker.summary()["server_info"]}
    if remote.key not in keys:
        known = ", ".join(map(repr, sorted(keys))) or "none"
        raise UserError(f"No server there has the key {remote.key!r}. Its keys: {known}.")
    return tracker


def _within(seconds: float, call: Callable[[], Any], hint: str) -> Any:
    """TVM's sockets have no timeout, so the call is made on a thread that can be left behind.

    A session that arrives too late is dropped, which frees its server.
    """
    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, name="RPC connection", daemon=True).start()
    if not wait([outcome], seconds).done:
        raise UserError(f"There was no answer in {seconds:g} s. {hint}")
    return outcome.result()
