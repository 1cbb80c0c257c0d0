"""What was slow to parse, kept on disk under a digest of everything that decided it."""

import hashlib
import os
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from workbench.model.errors import UserError
from workbench.storage import files, places

VERSION = 1
MAX_BYTES = 2_000_000_000
WORTH_KEEPING = 5_000
"""Characters. A shorter text parses in about the time that it takes to write the result."""

Value = TypeVar("Value")


def through(
    key: Sequence[str],
    make: Callable[[], Value],
    encode: Callable[[Value], bytes],
    decode: Callable[[bytes], Value],
) -> Value:
    """What `make` gives, or gave before. A cache that is damaged or full only costs time."""
    digests = b"".join(hashlib.sha256(part.encode()).digest() for part in key)
    name = hashlib.sha256(digests).hexdigest()
    with suppress(Exception):
        file = _folder() / name
        value = decode(zlib.decompress(file.read_bytes()))
        os.utime(file)
        return value
    value = make()
    with suppress(OSError, UserError, TypeError):
        data = zlib.compress(encode(value), 1)
        with files.replacing(_folder() / name) as draft:
            draft.write_bytes(data)
        _trim()
    return value


def _folder() -> Path:
    folder = places.cache() / f"parsed-{VERSION}"
    folder.mkdir(exist_ok=True)
    return folder


def _trim() -> None:
    """Drop what was used longest ago, until the rest fits."""
    room = MAX_BYTES
    for file in sorted(_folder().iterdir(), key=lambda file: -file.stat().st_mtime_ns):
        room -= file.stat().st_size
        if room < 0:
            file.unlink()
