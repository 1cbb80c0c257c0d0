"""Icons for Qt's own file dialog, whose black arrows are lost in the dark theme."""

from PySide6.QtWidgets import QFileDialog, QToolButton, QWidget

from workbench.gui import theme

_ICONS = {
    "backButton": "arrow-left",
    "forwardButton": "arrow-right",
    "toParentButton": "arrow-up",
    "newFolderButton": "folder-plus-outline",
    "listModeButton": "view-list-outline",
    "detailModeButton": "table",
}


def replace_icons(_left: QWidget | None, focused: QWidget | None) -> None:
    """A slot for QApplication.focusChanged, since QFileDialog's functions hide their dialog."""
    if focused and isinstance(dialog := focused.window(), QFileDialog):
        for name, icon in _ICONS.items():
            if button := dialog.findChild(QToolButton, name):
                button.setIcon(theme.icon(icon, "accent"))
