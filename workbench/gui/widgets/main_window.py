"""The window that a workspace belongs to, which the state itself knows nothing of."""

from PySide6.QtWidgets import QAbstractSpinBox, QComboBox, QLineEdit, QWidget

from workbench.gui.state.workspace import Workspace


def main_window(workspace: Workspace) -> QWidget:
    """The parent for dialogs."""
    window = workspace.parent()
    assert isinstance(window, QWidget)
    return window


def finish_typing(workspace: Workspace) -> None:
    """Commit the field that is being typed in.

    A shortcut or a tool button does not take the focus from it.
    """
    field = main_window(workspace).focusWidget()
    line = field.lineEdit() if isinstance(field, QComboBox) else field
    if isinstance(field, QAbstractSpinBox):
        field.interpretText()
    elif isinstance(line, QLineEdit):
        line.editingFinished.emit()
