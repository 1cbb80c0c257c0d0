"""Colours, icons and fonts. Colours are named for what they mean, and follow light and dark."""

from functools import cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QGuiApplication, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from workbench.gui import glyphs
from workbench.storage import places
from workbench.storage.settings import Appearance

_COLOURS = {  # on light, on dark
    "window": ("#f2f3f5", "#26282d"),
    "base": ("#ffffff", "#1b1d21"),
    "stripe": ("#f7f8fa", "#212328"),
    "button": ("#f8f9fa", "#34373e"),
    "border": ("#ccd0d7", "#43474f"),
    "text": ("#1d2127", "#dfe2e7"),
    "muted": ("#667080", "#969fad"),
    "accent": ("#2563c9", "#6ca6ff"),
    "selection": ("#cfe0fb", "#2d4a78"),
    "good": ("#1a7f37", "#57c272"),
    "warning": ("#9a6700", "#e0b040"),
    "error": ("#c62431", "#ff7b76"),
    "info-fill": ("#e2edfd", "#22334f"),
    "warning-fill": ("#fff3cd", "#473c1c"),
    "error-fill": ("#fde3e3", "#502628"),
    "added-fill": ("#e3f7e6", "#1e3626"),
    "added-word": ("#a9e8b6", "#2c6a3e"),
    "removed-fill": ("#fdebea", "#402426"),
    "removed-word": ("#f9bdba", "#7c3436"),
    "match": ("#ffe58a", "#6b5a12"),
    "use": ("#c9dcfb", "#34507e"),
    "keyword": ("#8432b8", "#d09bf5"),
    "function": ("#1257b8", "#7db7ff"),
    "string": ("#1a7336", "#8fd19e"),
    "number": ("#b04a00", "#f2a668"),
}
_ICON_COLOURS = {  # Each reads on both backgrounds, so icons need no repainting.
    "muted": "#7d8694",
    "accent": "#4485e8",
    "good": "#2da04d",
    "warning": "#cc9214",
    "error": "#e5484d",
}
_ROLES = {
    QPalette.ColorRole.Base: "base",
    QPalette.ColorRole.AlternateBase: "stripe",
    QPalette.ColorRole.Text: "text",
    QPalette.ColorRole.WindowText: "text",
    QPalette.ColorRole.ButtonText: "text",
    QPalette.ColorRole.PlaceholderText: "muted",
    QPalette.ColorRole.BrightText: "error",
    QPalette.ColorRole.Highlight: "selection",
    QPalette.ColorRole.HighlightedText: "text",
    QPalette.ColorRole.Accent: "accent",
    QPalette.ColorRole.Link: "accent",
    QPalette.ColorRole.Mid: "border",
    QPalette.ColorRole.ToolTipBase: "base",
    QPalette.ColorRole.ToolTipText: "text",
}
_dark = False


def apply(appearance: Appearance) -> None:
    """Every widget then gets a PaletteChange event, on which to fetch its colours again."""
    global _dark
    system_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    _dark = system_dark if appearance == "system" else appearance == "dark"
    palette = QPalette(colour("button"), colour("window"))
    for role, name in _ROLES.items():
        palette.setColor(role, colour(name))
        if name == "text":
            palette.setColor(QPalette.ColorGroup.Disabled, role, colour("muted"))
    QApplication.setPalette(palette)
    for kind in ("QCheckBox", "QListWidget", "QMenu"):
        QApplication.setPalette(with_visible_boxes(palette), kind)  # type: ignore[arg-type]


def with_visible_boxes(palette: QPalette) -> QPalette:
    """The palette with visible check boxes and menu frames.

    Fusion outlines them in a darker shade of the window, which does not show in a dark theme.
    """
    outlined = QPalette(palette)
    outlined.setColor(QPalette.ColorRole.Window, colour("muted" if _dark else "window"))
    return outlined


def is_dark() -> bool:
    return _dark


def colour(name: str) -> QColor:
    return QColor(_COLOURS[name][_dark])


@cache
def icon(name: str, tone: str = "muted") -> QIcon:
    """A Material Design icon by its name, such as `play`."""
    faded = QColor(_ICON_COLOURS["muted"])
    faded.setAlphaF(0.35)
    return glyphs.icon(name, QColor(_ICON_COLOURS[tone]), faded)


def logo() -> QIcon:
    return QIcon(str(places.logo()))


def code_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setStyleHint(QFont.StyleHint.Monospace)
    font.setPointSizeF(QApplication.font().pointSizeF())
    return font
