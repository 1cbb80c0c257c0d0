"""The colours and signs of boxes."""

from enum import IntEnum

from PySide6.QtGui import QColor, QFont, QFontMetricsF

from workbench.analysis.graphs.changes import Mark
from workbench.analysis.graphs.drawing import CHARACTER, Box
from workbench.gui import theme


class BoxStyle(IntEnum):
    """The style of a box. Where boxes share a pixel, the highest value is seen."""

    QUIET = 0
    VALUE = 1
    OP = 2
    CALL = 3
    FOLD = 4
    CHANGED = 5
    FUSED = 6
    ADDED = 7
    REMOVED = 8
    FOUND = 9


SIGNS: dict[Mark, str] = {"added": "+", "removed": "−", "changed": "~", "fused": "»"}

_KINDS = {
    **dict.fromkeys(("stub", "constant", "alias", "bookkeeping"), BoxStyle.QUIET),
    **dict.fromkeys(("input", "output", "buffer"), BoxStyle.VALUE),
    **dict.fromkeys(("call", "block", "function"), BoxStyle.CALL),
    "fold": BoxStyle.FOLD,
}
_TONES = {  # the theme's colour for the rim, and how much of it is in the fill
    BoxStyle.QUIET: ("border", 0.0),
    BoxStyle.VALUE: ("muted", 0.18),
    BoxStyle.OP: ("muted", 0.04),
    BoxStyle.CALL: ("accent", 0.10),
    BoxStyle.FOLD: ("muted", 0.10),
    BoxStyle.CHANGED: ("warning", 0.14),
    BoxStyle.FUSED: ("keyword", 0.12),
    BoxStyle.ADDED: ("good", 0.15),
    BoxStyle.REMOVED: ("error", 0.12),
    BoxStyle.FOUND: ("number", 1.0),
}


def look_of(box: Box) -> BoxStyle:
    return BoxStyle[box.mark.upper()] if box.mark else _KINDS.get(box.kind, BoxStyle.OP)


def rim(look: int) -> QColor:
    return theme.colour(_TONES[BoxStyle(look)][0])


def fill(look: int) -> QColor:
    return _tint(rim(look), _TONES[BoxStyle(look)][1])


def group_shade() -> QColor:
    return _tint(rim(BoxStyle.FUSED), 0.25)


def _tint(own: QColor, share: float) -> QColor:
    base = theme.colour("base")
    return QColor.fromRgbF(
        base.redF() + (own.redF() - base.redF()) * share,
        base.greenF() + (own.greenF() - base.greenF()) * share,
        base.blueF() + (own.blueF() - base.blueF()) * share,
    )


def font(bold: bool = False) -> QFont:
    """The font whose character width the layout assumes."""
    made = theme.code_font()
    made.setPixelSize(12)
    made.setBold(bold)
    made.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    advance = QFontMetricsF(made).horizontalAdvance("m")
    made.setLetterSpacing(QFont.SpacingType.AbsoluteSpacing, CHARACTER - advance)
    return made
