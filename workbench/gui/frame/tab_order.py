"""Makes the Tab key follow the panels' positions. Qt would follow their order of creation."""

from collections.abc import Iterator
from typing import get_args

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QDockWidget, QMainWindow, QTabBar, QWidget

from workbench.gui.frame.dock_area import LazyPanel
from workbench.gui.panel import Area


def move_focus(window: QWidget, forward: bool) -> bool:
    stops, here = in_order(window), QApplication.focusWidget()
    if here not in stops:
        return False
    reason = Qt.FocusReason.TabFocusReason if forward else Qt.FocusReason.BacktabFocusReason
    stops[(stops.index(here) + (1 if forward else -1)) % len(stops)].setFocus(reason)
    return True


def in_order(window: QWidget) -> list[QWidget]:
    """The tool bar, then each area with its tabs first. Within a panel the order stays Qt's."""
    return sorted(_stops(window), key=_place)


def _stops(window: QWidget) -> Iterator[QWidget]:
    widget = window.nextInFocusChain()
    while widget is not None and widget is not window:
        takes_tab = widget.focusPolicy().value & Qt.FocusPolicy.TabFocus.value
        usable = widget.isVisible() and widget.isEnabled() and widget.window() is window
        if takes_tab and usable and widget.focusProxy() is None:
            yield widget
        widget = widget.nextInFocusChain()


def _place(widget: QWidget) -> float:
    areas, parent = get_args(Area), widget.parentWidget()
    if isinstance(widget, QTabBar) and isinstance(parent, QMainWindow):
        below = parent.childAt(widget.geometry().bottomLeft() + QPoint(4, 8))
        return _place(below) - 0.5 if below else len(areas)
    if isinstance(widget, QDockWidget):
        return _place(widget.widget() or widget.window())
    if isinstance(widget, LazyPanel):
        return areas.index(widget.kind.area)
    if isinstance(parent, QMainWindow) and not parent.isWindow():
        return areas.index("view") - 0.5
    return _place(parent) if parent else -1
