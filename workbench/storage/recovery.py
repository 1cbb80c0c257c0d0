"""Copies of unsaved work, which outlive an application that was killed."""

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


class _Owned(msgspec.Struct, frozen=True):
    version: int
    owner: Owner


class Unsaved(_Owned, frozen=True):
    project: Project
    path: str | None
    trusted: bool


class UnsavedTrace(_Owned, frozen=True):
    """`trace` is the text of its file. `functions` are what it was paired with, from `origin`."""

    trace: str
    seed: int
    title: str
    path: str | None
    functions: dict[str, str]
    origin: str


Work = TypeVar("Work", bound=_Owned)


class RecoveryCopy:
    """One document's copy."""

    def __init__(self, file: Path | None = None) -> None:
        self.file = file or _folder() / f"{new_uid()}.json"

    def write(self, project: Project, path: Path | None, trusted: bool) -> None:
        self.store(Unsaved(VERSION, this_process(), project, str(path) if path else None, trusted))

    def store(self, work: _Owned) -> None:
        files.write_text(self.file, msgspec.json.encode(work).decode())

    def discard(self) -> None:
        self.file.unlink(missing_ok=True)


def orphans(kind: type[Work]) -> list[tuple[RecoveryCopy, Work]]:
    """The copies whose application is gone, newest first. Unreadable ones are left in place."""
    found = []
    for file in sorted(_folder().glob("*.json"), key=lambda f: f.stat().st_mtime, reverse=True):
        try:
            work = msgspec.json.decode(file.read_bytes(), type=kind)
        except (OSError, msgspec.DecodeError):
            continue
        if work.version <= VERSION and not is_alive(*work.owner):
            found.append((RecoveryCopy(file), work))
    return found


def _folder() -> Path:
    folder = places.state() / "recovery"
    folder.mkdir(exist_ok=True)
    return folder
