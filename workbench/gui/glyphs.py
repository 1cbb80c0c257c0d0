"""Icons drawn from the Material Design font that qtawesome ships.

Importing qtawesome itself loads every Qt class and a dozen fonts: a third of the window's start.
"""

import json
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPainter, QPixmap

_SIDE = 48
"""Pixels. Qt scales it down, and no icon is shown larger, even at twice the scale."""


def icon(name: str, colour: QColor, disabled: QColor) -> QIcon:
    made, normal = QIcon(), _pixmap(name, colour)
    made.addPixmap(normal, QIcon.Mode.Normal)
    made.addPixmap(normal, QIcon.Mode.Selected)
    made.addPixmap(_pixmap(name, disabled), QIcon.Mode.Disabled)
    return made


def _pixmap(name: str, colour: QColor) -> QPixmap:
    font, codes = _font()
    pixmap = QPixmap(_SIDE, _SIDE)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setFont(font)
        painter.setPen(colour)
        painter.drawText(pixmap.rect(), Qt.AlignmentFlag.AlignCenter, chr(int(codes[name], 16)))
    return pixmap


@cache
def _font() -> tuple[QFont, dict[str, str]]:
    folder = Path(str(distribution("qtawesome").locate_file("qtawesome/fonts")))
    face, names = (next(folder.glob(f"materialdesignicons6-*.{kind}")) for kind in ("ttf", "json"))
    number = QFontDatabase.addApplicationFont(str(face))
    font = QFont(QFontDatabase.applicationFontFamilies(number)[0])
    font.setPixelSize(round(_SIDE * 0.9))
    font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    return font, json.loads(names.read_bytes())
