"""Ways to show the user's text as text. Qt takes some of it for HTML, and `&` for a mnemonic."""

import html

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import QLabel, QSizePolicy


class _ElidedLabel(QLabel):
    """A label that shortens its text with an ellipsis when it does not fit."""

    def paintEvent(self, event: QPaintEvent) -> None:
        room = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, room.width())
        with QPainter(self) as painter:
            painter.drawText(room, self.alignment(), text)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip:
            self.setToolTip(tooltip(self.text()))
        return super().event(event)


def label(
    text: str = "",
    *,
    wrap: bool = False,
    elide: bool = False,
    muted: bool = False,
    error: bool = False,
    bold: bool = False,
) -> QLabel:
    """A label that never reads markup. One that wraps or elides never widens a dock.

    One that wraps can be selected. One that elides has its whole text as its tooltip.
    """
    made = _ElidedLabel() if elide else QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    if wrap:
        made.setWordWrap(True)
        made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    if wrap or elide:
        policy = made.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        made.setSizePolicy(policy)
    if muted:
        made.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    if error:
        made.setForegroundRole(QPalette.ColorRole.BrightText)
    if bold:
        font = made.font()
        font.setBold(True)
        made.setFont(font)
    return made


def tooltip(text: str) -> str:
    return f'<p style="white-space: pre-wrap">{html.escape(text[:2000])}</p>' if text else ""


def menu_text(text: str) -> str:
    """For a menu item, a button, a check box or a tab."""
    return text.replace("&", "&&")
