"""What all pyqtgraph plots share: the theme's colours, and an import that stalls nothing."""

import sys
from collections.abc import Callable
from concurrent.futures import Future
from itertools import count
from typing import Any

from PySide6 import QtCore, QtGui, QtWidgets
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QApplication

from workbench.gui import theme
from workbench.gui.state.waiting import BackgroundWork

_CLASSES_PER_TURN = 20


def when_ready(
    background: BackgroundWork, build: Callable[[], object], module: str = "pyqtgraph"
) -> None:
    """Call `build` once pyqtgraph, or a `module` that needs it, is imported off the UI thread."""
    if hasattr(sys.modules.get("pyqtgraph"), "plot"):
        build()
    else:
        _create_qt_classes(background, then=lambda: background.when_imported(module, build))


def _create_qt_classes(background: BackgroundWork, then: Callable[[], object]) -> None:
    """Look up every Qt class on the UI thread, a few in each turn of the event loop.

    PySide creates a class when it is first used, and crashes if two threads do so at once.
    Importing pyqtgraph looks up all of them.
    """
    left = [(module, name) for module in (QtCore, QtGui, QtWidgets) for name in dir(module)]
    next_turn: Future[None] = Future()
    next_turn.set_result(None)

    def create_some(_: None) -> None:
        for module, name in left[:_CLASSES_PER_TURN]:
            getattr(module, name)
        del left[:_CLASSES_PER_TURN]
        if left:
            background.when(next_turn, create_some)
        else:
            then()

    background.when(next_turn, create_some)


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
