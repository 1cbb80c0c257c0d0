"""Shorthand for the layouts and buttons that every panel is made of."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLayout,
    QPushButton,
    QScrollArea,
    QStackedWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from workbench.gui import theme
from workbench.gui.widgets.text import label, tooltip

Item = QWidget | QLayout | None
"""None is a gap that takes the spare room."""


def row(*items: Item, margin: int = 0, spacing: int = 4) -> QBoxLayout:
    return _fill(QHBoxLayout(), items, margin, spacing)


def column(*items: Item, margin: int = 0, spacing: int = 4) -> QBoxLayout:
    return _fill(QVBoxLayout(), items, margin, spacing)


def boxed(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scrolling(widget: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(widget)
    return area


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


class OrHint(QStackedWidget):
    """Shows its content, or in its place a sentence on what to do next."""

    def __init__(self, content: QWidget) -> None:
        super().__init__()
        self.hint = label(wrap=True, muted=True)
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.hint.setMargin(12)
        self.addWidget(content)
        self.addWidget(self.hint)

    def set_hint(self, text: str | None) -> None:
        self.hint.setText(text or "")
        self.setCurrentIndex(1 if text else 0)


def _fill(layout: QBoxLayout, items: tuple[Item, ...], margin: int, spacing: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout
