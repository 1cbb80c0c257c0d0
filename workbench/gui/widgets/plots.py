"""What all pyqtgraph plots share: the theme's colours, and an import that stalls nothing."""

import sys
from collections.abc import Callable
from itertools import count
from typing import Any

from PySide6.QtGui import QFont
from PySide6.QtWidgets import QApplication

from workbench.gui import theme
from workbench.gui.state.waiting import BackgroundWork


def when_ready(
    background: BackgroundWork, build: Callable[[], object], module: str = "pyqtgraph"
) -> None:
    """Call `build` once pyqtgraph, or a `module` that needs it, is imported off the UI thread."""
    if hasattr(sys.modules.get("pyqtgraph"), "plot"):
        build()
    else:
        background.when_imported(module, build)


def small_font() -> QFont:
    font = QApplication.font()
    font.setPointSizeF(font.pointSizeF() * 0.9)
    return font


def apply_theme(view: Any, *axes: Any) -> None:
    """Colour a GraphicsView and its AxisItems. Call it again on a PaletteChange event."""
    view.setBackground(theme.colour("base"))
    for axis in axes:
        axis.setPen(theme.colour("border"))
        axis.setTextPen(theme.colour("muted"))
        axis.setTickFont(small_font())


def tick_spacing(span: int, most_ticks: int) -> int:
    """A round whole number that gives few enough ticks for a narrow plot."""
    rounds = (digit * 10**power for power in count() for digit in (1, 2, 5))
    return int(next(spacing for spacing in rounds if spacing * most_ticks >= span))
