"""The temporary folder that an application shares with its workers, and removes when it ends.

A worker that is killed cannot tidy up. So it makes its temporary files in this folder, and notes
here each draft that it writes elsewhere. What a killed application leaves, the next one removes.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workbench.storage import owners

_VARIABLE = "WORKBENCH_SCRATCH"
_PREFIX = "workbench-scratch-"
_NAME = re.compile(rf"{_PREFIX}(\d+)-(\d+)-\w+")
_NOTE_SUFFIX = ".draft"


def folder() -> Path | None:
    """The scratch folder, for `tempfile`'s `dir` argument.

    None outside an application, as in a notebook.
    """
    name = os.environ.get(_VARIABLE)
    return Path(name) if name and Path(name).is_dir() else None


@contextmanager
def owned() -> Iterator[None]:
    """Make the folder, and have this process's `tempfile` use it until the block ends.

    TMPDIR is left alone, so that what the user's own code puts there stays.
    """
    made = Path(tempfile.mkdtemp(prefix=_own_prefix()))
    usual = tempfile.tempdir
    try:
        os.environ[_VARIABLE] = tempfile.tempdir = str(made)
        _remove_abandoned(made)
        yield
    finally:
        tempfile.tempdir = usual
        os.environ.pop(_VARIABLE, None)
        remove(made)


def temporary_folder() -> tempfile.TemporaryDirectory[str]:
    """A folder that may hold weights. It is removed even if this process is killed.

    Outside an application it is named as a scratch folder, so that the next process removes it.
    """
    made = tempfile.TemporaryDirectory(prefix=_own_prefix(), ignore_cleanup_errors=True)
    if folder() is None:
        _remove_abandoned(Path(made.name))
    return made


@contextmanager
def noting(draft: Path) -> Iterator[None]:
    """If the process dies in this block, the draft is removed with the folder."""
    home = folder()
    note = home / f"{draft.name}{_NOTE_SUFFIX}" if home else None
    if note:
        with suppress(OSError):
            note.write_bytes(os.fsencode(draft))
    try:
        yield
    finally:
        if note:
            note.unlink(missing_ok=True)


def remove(home: Path) -> None:
    """Remove a scratch folder, and the drafts that are noted in it with SQLite's journals."""
    for note in home.glob(f".*{_NOTE_SUFFIX}"):
        with suppress(OSError, ValueError):
            draft = Path(os.fsdecode(note.read_bytes()))
            if draft.name == note.stem:
                draft.unlink(missing_ok=True)
                Path(f"{draft}-journal").unlink(missing_ok=True)
    shutil.rmtree(home, ignore_errors=True)


def _own_prefix() -> str:
    pid, started = owners.this_process()
    return f"{_PREFIX}{pid}-{started:.0f}-"


def _remove_abandoned(own: Path) -> None:
    for other in own.parent.glob(f"{_PREFIX}*"):
        name = _NAME.fullmatch(other.name)
        with suppress(OSError):
            is_this_users = other.lstat().st_uid == own.stat().st_uid
            if name and is_this_users and not owners.is_alive(int(name[1]), int(name[2])):
                remove(other)
