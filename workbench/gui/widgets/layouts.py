"""Shorthand for the layouts that every panel is made of."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from workbench.gui.widgets.text import label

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


class ContentOrHint(QStackedWidget):
    """A widget that shows its content, or else a sentence on what to do next."""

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
