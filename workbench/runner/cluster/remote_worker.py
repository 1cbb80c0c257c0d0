"""The client's side of one Dask worker."""

import threading
from collections.abc import Callable
from importlib import metadata
from typing import Any

from msgspec import msgpack

from workbench import NAME, __version__
from workbench.model.errors import UserError
from workbench.model.stored_module import Digest
from workbench.protocol.messages import Request
from workbench.runner.cluster import tasks, transfer
from workbench.runner.cluster.connection import DaskConnection, DaskWorker, WorkerLost
from workbench.runner.task import Reply
from workbench.storage.content_store import ContentStore

_DISTRIBUTION = "pass-workbench"


class RemoteWorker:
    """One Dask worker, with what its store holds. `load` counts the jobs that it was given.

    `bytes_sent` and `bytes_received` count requests, replies and content.
    """

    def __init__(self, connection: DaskConnection, listed: DaskWorker, store: ContentStore) -> None:
        self._connection, self.listed, self._store = connection, listed, store
        self.load = self.bytes_sent = self.bytes_received = 0
        self.is_lost = False
        self.folder = ""
        self._digests: set[Digest] = set()
        self._sending = threading.Lock()

    def __str__(self) -> str:
        name, address = self.listed.name, self.listed.address
        return address if name == address else f"{name} ({address})"

    def open(self) -> None:
        """The version is asked of the standard library, since our own tasks may differ there."""
        try:
            version = self._call(metadata.version, _DISTRIBUTION)
        except WorkerLost as error:
            raise UserError(f"It does not say which {NAME} it has. {error}") from None
        if version != __version__:
            raise UserError(f"It has {NAME} {version}, and this machine has {__version__}.")
        self.folder = self._call(tasks.open_store, hold=True)

    def close(self) -> None:
        """End its jobs, and have it remove its store."""
        self.is_lost = True
        self._connection.release(self.listed)

    def ask(self, request: Request[Reply], options: tasks.JobOptions) -> Reply:
        self._send_content(request)
        packed = msgpack.encode(transfer.with_store(request, self.folder))
        self.bytes_sent += len(packed)
        answer = self._call(tasks.run_job, self.folder, packed, msgpack.encode(options))
        if isinstance(answer, tasks.JobError):
            raise answer.exception()
        self.bytes_received += len(answer.packed) + sum(map(len, answer.content.values()))
        self._digests.update([self._store.put(content) for content in answer.content.values()])
        reply: Reply = msgpack.decode(answer.packed, type=request.reply_type())
        return reply

    def _send_content(self, request: Request[Any]) -> None:
        files = transfer.files_of(request, self._store)
        if all(digest in self._digests for digest in files):
            return
        with self._sending:
            missing = {d: path for d, path in files.items() if d not in self._digests}
            for batch in transfer.chunk_batches(missing):
                packed = msgpack.encode(batch)
                self._call(tasks.write_chunks, self.folder, packed)
                self.bytes_sent += len(packed)
            self._digests.update(missing)

    def _call(self, function: Callable[..., Reply], *arguments: Any, hold: bool = False) -> Reply:
        return self._connection.call(
            self.listed, function, *arguments, is_lost=lambda: self.is_lost, hold=hold
        )
