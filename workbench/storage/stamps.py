"""A cheap fingerprint of the state of some files."""

import hashlib
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

_SECOND = 1_000_000_000
_FINE_TICK = 20_000_000
"""Nanoseconds. Linux and Windows date files by a clock that advances every 1 to 16 ms."""
_COARSE_TICK = 2 * _SECOND
"""FAT, HFS+ and some network file systems keep only whole seconds."""


class _FileState(NamedTuple):
    """The status of a file. `changed` is the ctime, which `cp -p` and `rsync` cannot keep."""

    name: str
    size: int = -1
    modified: int = 0
    changed: int = 0
    inode: int = 0


def listing(folder: str) -> str:
    """A name for `stamp` that stands for the names in a folder, and not for their contents."""
    return folder.removesuffix(os.sep) + os.sep


def stamp(names: Iterable[str], longest_wait: float = 2) -> str:
    """Changes when one of the files does, or a file in one of the folders.

    Two writes within one tick of the file system's clock get the same date. So if a file has just
    been written, this waits for the tick to end, for at most `longest_wait` seconds.
    """
    names = list(names)
    states = [state for name in names for state in _states(name)]
    if wait := max(map(_rest_of_tick, states), default=0):
        time.sleep(min(wait / _SECOND, longest_wait))
        states = [state for name in names for state in _states(name)]
    return hashlib.sha256(repr(states).encode()).hexdigest()[:24]


def _states(name: str) -> list[_FileState]:
    try:
        if not Path(name).is_dir():
            return [_state(Path(name))]
        members = sorted(Path(name).iterdir())
    except OSError:  # Whatever goes on to read the folder will say so.
        return [_FileState(name)]
    if name == listing(name):
        return [_FileState(str(member)) for member in members if member.name != "__pycache__"]
    return list(map(_state, members))


def _state(file: Path) -> _FileState:
    try:
        found = file.stat()
    except (OSError, ValueError):
        return _FileState(str(file))
    return _FileState(str(file), found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino)


def _rest_of_tick(state: _FileState) -> int:
    """Nanoseconds until a write would give the file another date."""
    last = max(state.modified, state.changed)
    tick = _FINE_TICK if last % _SECOND else _COARSE_TICK
    age = time.time_ns() - last
    return tick - age if 0 <= age < tick else 0
