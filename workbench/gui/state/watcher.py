"""Notices when files change on disk, however the editor saves them."""

from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal

from workbench.storage.stamps import stamp

_SETTLE_MS = 200
"""A save is several events, and the file is whole only after the last."""


class FileWatcher(QObject):
    """`changed` comes once after any of the files was written, replaced, removed or created."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._stamps: dict[Path, str] = {}
        self._settling = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settling.timeout.connect(self._compare)
        self._events = QFileSystemWatcher(self)
        self._events.fileChanged.connect(lambda: self._settling.start())
        self._events.directoryChanged.connect(self._folder_changed)

    def watch(self, paths: Iterable[str | Path]) -> None:
        """Watch these files and no others. One that was watched before keeps a pending change."""
        known = self._stamps
        self._stamps = {p: known.get(p) or stamp([str(p)]) for p in map(Path, paths)}
        self._subscribe()

    def _folder_changed(self) -> None:
        # Not a restart: a folder that is always busy would put the comparison off for ever.
        if not self._settling.isActive():
            self._settling.start()

    def _subscribe(self) -> None:
        """Many editors save by renaming, which ends a watch on the file but not on its folder."""
        if watched := self._events.files() + self._events.directories():
            self._events.removePaths(watched)
        if places := {str(place) for path in self._stamps for place in (path, path.parent)}:
            self._events.addPaths(list(places))

    def _compare(self) -> None:
        self._subscribe()
        before, self._stamps = self._stamps, {path: stamp([str(path)]) for path in self._stamps}
        if self._stamps != before:
            self.changed.emit()
