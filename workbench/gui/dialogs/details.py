"""A long text to read or copy."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QWidget

from workbench.gui.widgets.code import CodeView
from workbench.gui.widgets.layouts import column


def show_details(parent: QWidget, title: str, text: str, language: str | None = None) -> QDialog:
    dialog = QDialog(parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle(title)
    view = CodeView(title, numbered=False)
    view.show_code(text, language)
    if language is None:
        view.setLineWrapMode(view.LineWrapMode.WidgetWidth)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    copy = buttons.addButton("Copy", QDialogButtonBox.ButtonRole.ActionRole)
    copy.clicked.connect(lambda: QGuiApplication.clipboard().setText(text))
    buttons.rejected.connect(dialog.reject)
    dialog.setLayout(column(view, buttons, margin=8))
    dialog.resize(820, 460)
    dialog.show()
    return dialog
