"""Notices when files change on disk, however the editor saves them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal

from workbench.storage.stamps import stamp

_SETTLE_MS = 200
"""A save is several events, and the file is whole only after the last."""
_LONGEST_WAIT = 0.02
"""Seconds that a stamp may hold up the window."""


class FileWatcher(QObject):
    """A watcher of files on disk, however an editor saves them.

    `changed` comes once after any of the files was written, replaced, removed or created.
    """

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._stamps: dict[str, str] = {}
        self._settling = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settling.timeout.connect(self._compare)
        self._events = QFileSystemWatcher(self)
        self._events.fileChanged.connect(lambda: self._settling.start())
        self._events.directoryChanged.connect(self._folder_changed)

    def watch(self, paths: Iterable[str | Path]) -> None:
        """Watch these files and no others. One that was watched before keeps a pending change."""
        known = self._stamps
        self._stamps = {name: known.get(name) or _stamp(name) for name in map(str, paths)}
        self._subscribe()

    def _folder_changed(self) -> None:
        # Not a restart: a folder that is always busy would put the comparison off for ever.
        if not self._settling.isActive():
            self._settling.start()

    def _subscribe(self) -> None:
        if watched := self._events.files() + self._events.directories():
            self._events.removePaths(watched)
        if places := {place for name in self._stamps for place in _places(name)}:
            self._events.addPaths(list(places))

    def _compare(self) -> None:
        self._subscribe()
        before, self._stamps = self._stamps, {name: _stamp(name) for name in self._stamps}
        if self._stamps != before:
            self.changed.emit()


def _stamp(name: str) -> str:
    return stamp([name], longest_wait=_LONGEST_WAIT)


def _places(name: str) -> Iterator[str]:
    """The file, what it links to, and every folder above them, as far as they exist.

    A watch ends when its file or folder is replaced, and only the folder above sees it come back.
    """
    for path in {Path(name), Path(os.path.realpath(name))}:
        yield from filter(os.path.exists, map(str, (path, *path.parents)))
