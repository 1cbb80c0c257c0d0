"""Copies of unsaved work, which outlive an application that was killed."""

from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from workbench.model.pipeline import new_uid
from workbench.model.project import Project
from workbench.storage import files, places
from workbench.storage.owners import Owner, is_alive, this_process

VERSION = 2
DELAY_MS = 300
"""How long after an edit a copy is written."""


class _Owned(msgspec.Struct, frozen=True, kw_only=True):
    """The base class of recovery copies, each of which names the process that wrote it.

    `digest` is that of the file at `path` when the document last read or wrote it.
    """

    version: int = VERSION
    owner: Owner = msgspec.field(default_factory=this_process)
    path: str | None
    digest: str | None = None


class UnsavedProject(_Owned, frozen=True, kw_only=True):
    """The recovery copy of a project. `unfinished` was being typed, and was no value yet."""

    project: Project
    trusted: bool
    unfinished: str = ""

    @property
    def title(self) -> str:
        source = self.project.input
        return Path(self.path or (source.path if source else "") or "an untitled project").name


class UnsavedTrace(_Owned, frozen=True, kw_only=True):
    """The recovery copy of a trace.

    `trace` is the text of its file. `functions` are what it was paired with, from `origin`.

    `wanted` is the one that the user picked among them.
    """

    trace: str
    seed: int
    title: str
    functions: dict[str, str]
    origin: str
    wanted: str | None = None


Work = TypeVar("Work", bound=_Owned)


class RecoveryCopy:
    """One document's copy."""

    def __init__(self, file: Path | None = None) -> None:
        self.file = file or _folder() / f"{new_uid()}.json"

    def store(self, work: _Owned) -> None:
        files.write_text(self.file, msgspec.json.encode(work).decode())

    def discard(self) -> None:
        with suppress(OSError):
            self.file.unlink()


def orphans(kind: type[Work]) -> list[tuple[RecoveryCopy, Work]]:
    """The copies whose application is gone, newest first. Unreadable ones are left in place."""
    found = []
    with suppress(OSError):
        for file in _folder().glob("*.json"):
            with suppress(OSError, msgspec.DecodeError):
                work = msgspec.json.decode(file.read_bytes(), type=kind)
                if work.version <= VERSION and not is_alive(*work.owner):
                    found.append((file.stat().st_mtime, file, work))
    return [(RecoveryCopy(file), work) for _, file, work in sorted(found, reverse=True)]


def _folder() -> Path:
    folder = places.state() / "recovery"
    with suppress(OSError):
        folder.mkdir(exist_ok=True)
    return folder
