"""The undo history of a frozen value."""

from collections.abc import Callable

from PySide6.QtCore import QObject
from PySide6.QtGui import QUndoCommand, QUndoStack

_LIMIT = 500


def undo_stack(parent: QObject) -> QUndoStack:
    return QUndoStack(parent, undoLimit=_LIMIT)


class UndoStep(QUndoCommand):
    """One step, which is made as it is pushed. Each callable puts a whole value in place."""

    def __init__(self, name: str, back: Callable[[], None], forth: Callable[[], None]) -> None:
        # Qt puts the name in the Edit menu, where a single ampersand would mark a shortcut.
        super().__init__(name.replace("&", "&&"))
        self._back, self._forth = back, forth

    def undo(self) -> None:
        self._back()

    def redo(self) -> None:
        self._forth()
