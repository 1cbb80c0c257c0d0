"""A disk cache of slow parses, keyed by a digest of everything that affects the result."""

import hashlib
import shutil
import sqlite3
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from workbench.storage import places

VERSION = 2
MAX_BYTES = 2_000_000_000
WORTH_KEEPING = 5_000
"""Characters. A shorter text parses in about the time that it takes to write the result."""

_LOCK_SECONDS = 2

Value = TypeVar("Value")


def through(
    key: Sequence[str],
    make: Callable[[], Value],
    encode: Callable[[Value], bytes],
    decode: Callable[[bytes], Value],
) -> Value:
    """Return the cached value, or call `make` and cache that.

    A damaged or full cache only costs time.
    """
    digests = b"".join(hashlib.sha256(part.encode()).digest() for part in key)
    name = hashlib.sha256(digests).hexdigest()
    with suppress(Exception), _open() as cache:
        return decode(zlib.decompress(cache[name]))
    value = make()
    with suppress(Exception), _open() as cache:
        cache[name] = zlib.compress(encode(value), 1)
        if cache.volume() > MAX_BYTES:
            cache.cull()
    return value


def _open() -> Any:
    # The user's own interpreter may lack it, and then parses every time.
    import diskcache

    class BytesOnlyDisk(diskcache.Disk):  # type: ignore[misc]
        """A diskcache storage that never unpickles, since that would run code from a cache file."""

        def fetch(self, mode: int, filename: str | None, value: object, read: bool) -> Any:
            if mode == diskcache.core.MODE_PICKLE:
                raise KeyError(filename)
            return super().fetch(mode, filename, value, read)

    folder = places.cache() / f"parsed-{VERSION}"
    shutil.rmtree(places.cache() / "parsed-1", ignore_errors=True)
    try:
        return diskcache.Cache(
            folder,
            timeout=_LOCK_SECONDS,
            disk=BytesOnlyDisk,
            size_limit=MAX_BYTES,
            eviction_policy="least-recently-used",
        )
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            shutil.rmtree(folder)
        raise
