"""Ways to show the user's text as text. Qt takes some of it for HTML, and `&` for a mnemonic."""

import html

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QLabel, QSizePolicy


def label(text: str = "", *, wrap: bool = False, muted: bool = False, bold: bool = False) -> QLabel:
    """A label that never reads markup. One that wraps can be selected, and never widens a dock."""
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    if wrap:
        made.setWordWrap(True)
        made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        policy = made.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        made.setSizePolicy(policy)
    if muted:
        made.setForegroundRole(QPalette.ColorRole.PlaceholderText)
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
