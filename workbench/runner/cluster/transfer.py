"""What travels with a job: the content that it names by digest, and where its store is."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec import Struct, msgpack
from msgspec.structs import asdict, replace

from workbench.model.errors import UserError
from workbench.model.stored_module import Digest
from workbench.protocol.jobs import JobEnvironment
from workbench.storage.content_store import ContentStore

CHUNK_BYTES = 4 << 20
"""A task carries less than twice this. Dask warns of one that is over 10 MB."""

_PACKED_DIGEST = re.compile(rb"\xd9\x40([0-9a-f]{64})")
"""A string of 64 hexadecimal digits, as MessagePack writes it."""

Message = TypeVar("Message", bound=Struct)


class Chunk(NamedTuple):
    """A part of some content. An empty one marks the end."""

    digest: Digest
    offset: int
    data: bytes


def digests_in(packed: bytes) -> set[Digest]:
    return {found.decode() for found in _PACKED_DIGEST.findall(packed)}


def files_of(message: Struct, store: ContentStore) -> dict[Digest, Path]:
    """Where the content that a request names lies: in the store, or else in the user's file."""
    own = {d: Path(name) for each in _environments(message) for name, d in each.files.items()}
    digests = digests_in(msgpack.encode(message))
    return own | {digest: store.path(digest) for digest in digests if store.path(digest).exists()}


def with_store(message: Message, folder: str) -> Message:
    """The request for a worker whose content store is `folder`."""
    if isinstance(message, JobEnvironment):
        return replace(message, store=folder)
    return replace(message, **{n: with_store(part, folder) for n, part in _parts(message).items()})


def chunk_batches(files: dict[Digest, Path]) -> Iterator[list[Chunk]]:
    """Small files share a batch, and a large one is never in memory as a whole."""
    batch: list[Chunk] = []
    size = 0
    for digest, path in files.items():
        for chunk in _chunks(digest, path):
            batch.append(chunk)
            size += len(chunk.data)
            if size >= CHUNK_BYTES:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def write_chunk(chunk: Chunk, store: ContentStore) -> None:
    draft = store.folder / f"draft-{chunk.digest}"
    with draft.open("r+b" if chunk.offset else "wb") as file:
        file.seek(chunk.offset)
        file.write(chunk.data)
    if not chunk.data:
        draft.replace(store.path(chunk.digest))


def _chunks(digest: Digest, path: Path) -> Iterator[Chunk]:
    offset, hashed = 0, hashlib.sha256()
    try:
        with path.open("rb") as file:
            while data := file.read(CHUNK_BYTES):
                yield Chunk(digest, offset, data)
                hashed.update(data)
                offset += len(data)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    if hashed.hexdigest() != digest:
        raise UserError(f"{path} changed while it was in use. Start again.")
    yield Chunk(digest, offset, b"")


def _parts(message: Struct) -> dict[str, Struct]:
    return {name: part for name, part in asdict(message).items() if isinstance(part, Struct)}


def _environments(message: Struct) -> Iterator[JobEnvironment]:
    if isinstance(message, JobEnvironment):
        yield message
    else:
        for part in _parts(message).values():
            yield from _environments(part)
