"""Copies of unsaved work, which outlive an application that was killed."""

from pathlib import Path

import msgspec
import psutil

from workbench.model.pipeline import new_uid
from workbench.model.project import Project
from workbench.storage import files, places

VERSION = 1


class Unsaved(msgspec.Struct, frozen=True):
    """`owner` is the id and start time of the process that was editing it."""

    version: int
    owner: tuple[int, float]
    project: Project
    path: str | None
    trusted: bool


class RecoveryCopy:
    """One document's copy."""

    def __init__(self, file: Path | None = None) -> None:
        self.file = file or _folder() / f"{new_uid()}.json"

    def write(self, project: Project, path: Path | None, trusted: bool) -> None:
        me = psutil.Process()
        owner = (me.pid, me.create_time())
        work = Unsaved(VERSION, owner, project, str(path) if path else None, trusted)
        files.write_text(self.file, msgspec.json.encode(work).decode())

    def discard(self) -> None:
        self.file.unlink(missing_ok=True)


def orphans() -> list[tuple[RecoveryCopy, Unsaved]]:
    """The copies whose application is gone, newest first. Unreadable ones are left in place."""
    found = []
    for file in sorted(_folder().glob("*.json"), key=lambda f: f.stat().st_mtime, reverse=True):
        try:
            work = msgspec.json.decode(file.read_bytes(), type=Unsaved)
        except (OSError, msgspec.DecodeError):
            continue
        if work.version <= VERSION and not _alive(*work.owner):
            found.append((RecoveryCopy(file), work))
    return found


def _alive(pid: int, started: float) -> bool:
    try:
        process = psutil.Process(pid)
        return abs(process.create_time() - started) < 2 and process.status() != "zombie"
    except psutil.Error:
        return False


def _folder() -> Path:
    folder = places.state() / "recovery"
    folder.mkdir(exist_ok=True)
    return folder
