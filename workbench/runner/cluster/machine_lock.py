"""Keeps builds away from a timing, among all of a user's Dask workers on one machine."""

import getpass
import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from workbench.runner.task import stopped

_POLL_SECONDS = 0.1


def machine_lock_file() -> Path:
    """The path of the lock file.

    TMPDIR is ignored, since batch systems give each worker its own.
    """
    if os.name == "posix":
        return Path(f"/tmp/workbench-timing-{os.getuid()}.lock")
    return Path(tempfile.gettempdir(), f"workbench-timing-{getpass.getuser()}.lock")


@contextmanager
def machine_lock(file: Path, exclusive: bool, cancelled: Callable[[], bool]) -> Iterator[None]:
    """A readers-writer lock among threads and processes, which a process that dies gives up.

    It is a transaction on an empty SQLite database. A writer that waits keeps new readers out.
    """
    with closing(sqlite3.connect(file, timeout=_POLL_SECONDS, isolation_level=None)) as database:
        while not _acquired(database, exclusive):
            if cancelled():
                raise stopped()
        yield


def _acquired(database: sqlite3.Connection, exclusive: bool) -> bool:
    try:
        database.execute("PRAGMA journal_mode = MEMORY")
        database.execute("BEGIN EXCLUSIVE" if exclusive else "BEGIN")
        database.execute("SELECT count(*) FROM sqlite_master").fetchall()
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        database.rollback()
        return False
    return True
