"""The colours and signs of boxes."""

from enum import IntEnum

from PySide6.QtGui import QColor, QFont, QFontMetricsF

from workbench.analysis.graphs.changes import Mark
from workbench.analysis.graphs.drawing import CHARACTER, Box
from workbench.gui import theme


class Look(IntEnum):
    """Where boxes share a pixel, the highest is seen."""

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
    **dict.fromkeys(("stub", "constant", "alias", "bookkeeping"), Look.QUIET),
    **dict.fromkeys(("input", "output", "buffer"), Look.VALUE),
    **dict.fromkeys(("call", "block", "function"), Look.CALL),
    "fold": Look.FOLD,
}
_TONES = {  # the theme's colour for the rim, and how much of it is in the fill
    Look.QUIET: ("border", 0.0),
    Look.VALUE: ("muted", 0.18),
    Look.OP: ("muted", 0.04),
    Look.CALL: ("accent", 0.10),
    Look.FOLD: ("muted", 0.10),
    Look.CHANGED: ("warning", 0.14),
    Look.FUSED: ("keyword", 0.12),
    Look.ADDED: ("good", 0.15),
    Look.REMOVED: ("error", 0.12),
    Look.FOUND: ("number", 1.0),
}


def look_of(box: Box) -> Look:
    return Look[box.mark.upper()] if box.mark else _KINDS.get(box.kind, Look.OP)


def rim(look: int) -> QColor:
    return theme.colour(_TONES[Look(look)][0])


def fill(look: int) -> QColor:
    share, base, own = _TONES[Look(look)][1], theme.colour("base"), rim(look)
    return QColor.fromRgbF(
        base.redF() + (own.redF() - base.redF()) * share,
        base.greenF() + (own.greenF() - base.greenF()) * share,
        base.blueF() + (own.blueF() - base.blueF()) * share,
    )


def font(bold: bool = False) -> QFont:
    """Its characters are as wide as the layout takes them to be."""
    made = theme.code_font()
    made.setPixelSize(12)
    made.setBold(bold)
    made.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    advance = QFontMetricsF(made).horizontalAdvance("m")
    made.setLetterSpacing(QFont.SpacingType.AbsoluteSpacing, CHARACTER - advance)
    return made
