"""How each kind of span is drawn. Every look differs in pattern or shape as well as in colour."""

from enum import IntEnum
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QIcon, QPainter, QPen, QPixmap, QPolygonF

from workbench.gui import theme
from workbench.gui.state.marks import Tone
from workbench.model.run import Span


class SpanStyle(IntEnum):
    """The style of a span. Where several spans share a pixel, the highest value shows."""

    SKIPPED = 0
    FOREIGN = 1
    REUSED = 2
    UNCHANGED = 3
    CHANGED = 4
    RUNNING = 5
    FAILED = 6


class _Appearance(NamedTuple):
    """The colours, the pattern and the legend text of a SpanStyle."""

    meaning: str
    caption: str
    fill: str
    edge: str
    pattern: Qt.BrushStyle | None = None
    line: Qt.PenStyle = Qt.PenStyle.SolidLine


_Pattern = Qt.BrushStyle
_STYLES = {
    SpanStyle.CHANGED: _Appearance("Changed the IR", "{}", "selection", "accent"),
    SpanStyle.UNCHANGED: _Appearance("Changed nothing", "= {}", "base", "muted"),
    SpanStyle.RUNNING: _Appearance(
        "Running", "{}…", "added-fill", "good", line=Qt.PenStyle.DashLine
    ),
    SpanStyle.FAILED: _Appearance(
        "Failed", "× {}", "error-fill", "error", _Pattern.DiagCrossPattern
    ),
    SpanStyle.SKIPPED: _Appearance("Skipped", "", "base", "text"),
    SpanStyle.REUSED: _Appearance(
        "Reused from the last run", "{}", "base", "accent", _Pattern.BDiagPattern
    ),
    SpanStyle.FOREIGN: _Appearance(
        "Ran on another module", "({})", "window", "muted", _Pattern.Dense6Pattern
    ),
}
_OUTCOMES = {look.name.lower(): look for look in SpanStyle}
_FLAGS: dict[Tone, tuple[str, str]] = {
    "error": ("close-circle", "The run failed here"),
    "warning": ("alert", "Has a warning"),
    "accent": ("flag-variant", "Has a note"),
}
FLAG_SIZE = 14
DIAMOND = 4
"""Half the width of the diamond that stands for a skipped pass."""


def look_of(span: Span) -> SpanStyle:
    if span.outcome in ("changed", "unchanged"):
        if span.role == "foreign":
            return SpanStyle.FOREIGN
        if span.reused:
            return SpanStyle.REUSED
    return _OUTCOMES[span.outcome]


def caption(span: Span) -> str:
    look = look_of(span)
    if look is SpanStyle.REUSED and span.outcome == "unchanged":
        look = SpanStyle.UNCHANGED
    return _STYLES[look].caption.format(span.label)


def edge_colour(look: SpanStyle) -> QColor:
    """The outline colour, which also fills a span that is too narrow to have an interior."""
    colour = theme.colour(_STYLES[look].edge)
    colour.setAlpha(130 if look is SpanStyle.FOREIGN else 255)
    return colour


def draw_bars(painter: QPainter, look: SpanStyle, bars: list[QRectF]) -> None:
    style = _STYLES[look]
    edge = edge_colour(look)
    painter.setPen(QPen(edge, 1, style.line))
    painter.setBrush(theme.colour(style.fill))
    painter.drawRects(bars)
    if style.pattern:
        edge.setAlpha(90)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QBrush(edge, style.pattern))
        painter.drawRects(bars)


def draw_diamonds(painter: QPainter, centres: list[QPointF]) -> None:
    style = _STYLES[SpanStyle.SKIPPED]
    corners = ((-DIAMOND, 0), (0, -DIAMOND), (DIAMOND, 0), (0, DIAMOND))
    diamond = QPolygonF([QPointF(x, y) for x, y in corners])
    painter.setPen(theme.colour(style.edge))
    painter.setBrush(theme.colour(style.fill))
    for centre in centres:
        painter.drawPolygon(diamond.translated(centre))


def draw_hooks(painter: QPainter, bars: list[QRectF]) -> None:
    """Time in hooks is a line along the foot of the lane, in the room that a bar would have."""
    for bar in bars:
        painter.fillRect(
            QRectF(bar.left(), bar.bottom() - 1, bar.width(), 2), theme.colour("muted")
        )


def draw_tag(painter: QPainter, text: str, box: QRectF, edge: str) -> None:
    """A text in a frame, which hides what is behind it."""
    painter.setPen(theme.colour(edge))
    painter.setBrush(theme.colour("base"))
    painter.drawRect(box)
    painter.setPen(theme.colour("text"))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)


def draw_flag(painter: QPainter, tone: Tone, place: QRect) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(theme.colour("base"))
    painter.drawEllipse(place)
    theme.icon(_FLAGS[tone][0], tone).paint(painter, place)


def legend() -> list[tuple[QIcon, str]]:
    entries = []
    for look, style in _STYLES.items():
        swatch = QPixmap(16, 16)
        swatch.fill(Qt.GlobalColor.transparent)
        with QPainter(swatch) as painter:
            if look is SpanStyle.SKIPPED:
                draw_diamonds(painter, [QPointF(8, 8)])
            else:
                draw_bars(painter, look, [QRectF(0, 1, 15, 13)])
        entries.append((QIcon(swatch), style.meaning))
    swatch = QPixmap(16, 16)
    swatch.fill(Qt.GlobalColor.transparent)
    with QPainter(swatch) as painter:
        draw_hooks(painter, [QRectF(0, 1, 15, 13)])
    entries.append((QIcon(swatch), "Time in hooks, during the step on its left"))
    return entries + [(theme.icon(name, tone), text) for tone, (name, text) in _FLAGS.items()]
