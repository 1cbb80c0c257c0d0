"""Shorthand for the buttons that panels have."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QIcon
from PySide6.QtWidgets import (
    QPushButton,
    QToolButton,
)

from workbench.gui import theme
from workbench.gui.widgets.text import tooltip


def icon_button(icon: str, name: str, clicked: Callable[[], object]) -> QToolButton:
    button = QToolButton()
    button.setIcon(theme.icon(icon))
    button.setAutoRaise(True)
    button.setToolTip(tooltip(name))
    button.setAccessibleName(name)
    button.clicked.connect(lambda: clicked())
    return button


def switch_button(icon: str, name: str, clicked: Callable[[], object]) -> QToolButton:
    button = icon_button(icon, name, clicked)
    button.setCheckable(True)
    return button


def text_button(text: str, clicked: Callable[[], object]) -> QPushButton:
    button = QPushButton(text)
    button.clicked.connect(lambda: clicked())
    return button


def toggle_button(text: str, checked: bool = False) -> QToolButton:
    button = QToolButton(autoRaise=True)
    button.setText(text)
    button.setCheckable(True)
    button.setChecked(checked)
    return button


def action_button(action: QAction) -> QToolButton:
    button = QToolButton()
    button.setDefaultAction(action)
    button.setAutoRaise(True)
    return button


def menu_button(icon: QIcon, text: str = "") -> QToolButton:
    """A click opens its menu, or else the list of its actions."""
    button = QToolButton(autoRaise=True, popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    button.setIcon(icon)
    button.setText(text)
    return button
