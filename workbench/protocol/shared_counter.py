"""A number in a mapped file, which tells the application how far a worker got before it died.

It is for steps that take microseconds, where a message each would cost more than the work.
"""

import mmap
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

_BYTES = 8


def make() -> str:
    handle, name = tempfile.mkstemp(prefix="workbench-counter-")
    os.write(handle, (-1).to_bytes(_BYTES, sys.byteorder, signed=True))
    os.close(handle)
    return name


@contextmanager
def open_writer(name: str) -> Iterator[Callable[[int], None]]:
    """For the worker: yields the function that sets the number."""
    with (
        Path(name).open("r+b", buffering=0) as file,
        mmap.mmap(file.fileno(), _BYTES) as mapped,
        memoryview(mapped).cast("q") as cell,
    ):
        yield partial(cell.__setitem__, 0)


def take(name: str) -> int | None:
    """Return the last number that was set, if any, and delete the file."""
    number = int.from_bytes(Path(name).read_bytes(), sys.byteorder, signed=True)
    Path(name).unlink()
    return None if number < 0 else number
