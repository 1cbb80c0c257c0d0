"""Asks whether to save what is about to be replaced or closed."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QUndoStack
from PySide6.QtWidgets import QMessageBox

from workbench.gui.state.workspace import Workspace

_Button = QMessageBox.StandardButton


def may_lose(
    workspace: Workspace, title: str, history: QUndoStack, save: Callable[[], object]
) -> bool:
    """Whether the work is saved now, or the user has chosen to lose it."""
    if history.isClean():
        return True
    box = QMessageBox(QMessageBox.Icon.Question, "Unsaved changes", "", parent=workspace.window)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"Save the changes to {title}?")
    box.setStandardButtons(_Button.Save | _Button.Discard | _Button.Cancel)
    box.setDefaultButton(_Button.Save)
    answer = box.exec()
    box.deleteLater()
    if answer == _Button.Save:
        workspace.attempt(save)
    return answer == _Button.Discard or history.isClean()
