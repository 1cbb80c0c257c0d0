"""What the project and the trace share: saving, following their file, and the recovery copy."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Generic

from PySide6.QtCore import QObject, QTimer, Signal

from workbench.gui.state.undo import undo_stack
from workbench.gui.state.watcher import FileWatcher
from workbench.model.errors import UserError
from workbench.storage import recovery
from workbench.storage.outputs import OutputKind
from workbench.storage.recovery import Work


class ChangedOnDisk(UserError):
    """A save that was refused, because it would replace what another program wrote."""


class FileDocument(QObject, Generic[Work]):
    """A value that the user edits, with an undo history, a file and a recovery copy.

    When another program changes the file, an unmodified document is `reloaded`, as an undo step.
    A modified one is `conflicted`, and is not saved over the file unless the user says so.

    `changed` follows every change of the value, and `replaced` comes with another document
    altogether. `state_changed` also follows the file and the modified mark.
    """

    changed = Signal()
    replaced = Signal()
    state_changed = Signal()
    reloaded = Signal()
    reload_failed = Signal(UserError)
    conflicted = Signal()
    conflict_ended = Signal()
    recovery_failed = Signal(UserError)

    kind: OutputKind
    suffix: str
    unsaved_type: type[Work]

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.path: Path | None = None
        self.history = undo_stack(self)
        self.history.cleanChanged.connect(self.state_changed)
        self._digest: str | None = None
        """Of the file as it was last read or written."""
        self._watcher = FileWatcher(self)
        self._watcher.changed.connect(self._follow_file)
        self._copy = recovery.RecoveryCopy()
        self._copy_failed = self._closed = False
        self._copy_timer = QTimer(self, singleShot=True, interval=recovery.DELAY_MS)
        self._copy_timer.timeout.connect(self.write_recovery_copy)
        self.state_changed.connect(self._schedule_recovery_copy)

    @property
    def title(self) -> str:
        raise NotImplementedError

    @property
    def modified(self) -> bool:
        return not self.history.isClean()

    @property
    def changed_on_disk(self) -> bool:
        """Whether another program changed the file.

        A deleted file does not count, since saving then overwrites nothing.
        """
        return _digest_of(self.path) not in (None, self._digest)

    def is_stored_at(self, path: Path) -> bool:
        return self.path is not None and self.path.resolve() == path.resolve()

    def finish_typing(self) -> None:
        """Take in any text that is being typed."""

    def save(self, path: Path, overwrite: bool = False) -> None:
        """Raises ChangedOnDisk, unless `overwrite` allows another program's changes to be lost."""
        self.finish_typing()
        if not overwrite and self.is_stored_at(path) and self.changed_on_disk:
            raise ChangedOnDisk(f"{path.name} has changed on disk.")
        self._write(path)
        self._set_file(path)
        self.history.setClean()
        self.write_recovery_copy()
        self.state_changed.emit()

    def reload(self) -> None:
        """Take what the file holds now. Undo brings back what was there before."""
        assert self.path is not None
        self.finish_typing()
        digest = _digest_of(self.path)  # Taken first, so that a change meanwhile is noticed.
        self._read_again(self.path)
        self._digest = digest
        self.history.setClean()
        self.conflict_ended.emit()
        self.state_changed.emit()
        self.reloaded.emit()

    def recover(self, copy: recovery.RecoveryCopy, work: Work) -> None:
        """Restore the unsaved work that a killed application left."""
        self._take_unsaved(work)
        self.history.resetClean()
        self._digest = work.digest
        self.write_recovery_copy()
        if not self._copy_failed:
            copy.discard()
        self._follow_file()

    def write_recovery_copy(self) -> None:
        self._copy_timer.stop()
        if self._closed or not self.modified:
            self._copy.discard()
            return
        try:
            self._copy.store(self._unsaved())
        except UserError as error:
            if not self._copy_failed:
                self.recovery_failed.emit(error)
            self._copy_failed = True
        else:
            self._copy_failed = False

    def close(self) -> None:
        """Close the document, once the user has saved the work or chosen to discard it."""
        self._closed = True
        self._watcher.watch(())
        self.write_recovery_copy()

    def _write(self, path: Path) -> None:
        raise NotImplementedError

    def _read_again(self, path: Path) -> None:
        """Put in the file's value as one undo step, if it differs."""
        raise NotImplementedError

    def _unsaved(self) -> Work:
        """The content of the recovery copy."""
        raise NotImplementedError

    def _take_unsaved(self, work: Work) -> None:
        raise NotImplementedError

    def _set_file(self, path: Path | None) -> None:
        """Record that the value has just been read from this file, or written to it."""
        self.path, self._digest = path and path.absolute(), _digest_of(path)
        self._watcher.watch([self.path] if self.path else [])
        self.conflict_ended.emit()

    def _follow_file(self) -> None:
        if not self.changed_on_disk:
            self.conflict_ended.emit()
        elif self.modified:
            self.conflicted.emit()
        else:
            try:
                self.reload()
            except UserError as error:
                self.reload_failed.emit(error)

    def _schedule_recovery_copy(self) -> None:
        # Not a restart: steady editing would put the copy off for ever.
        if not self._copy_timer.isActive():
            self._copy_timer.start()


def _digest_of(path: Path | None) -> str | None:
    """None if there is no file to read."""
    with suppress(OSError):
        if path and path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None
