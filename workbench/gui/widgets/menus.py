"""The menus as a flat list, for the palette and the list of shortcuts."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar, QWidget


class MenuItem(NamedTuple):
    """An action on the menus.

    `trail` names the menus that lead to the action.
    """

    trail: tuple[str, ...]
    action: QAction

    @property
    def text(self) -> str:
        return self.action.iconText()

    @property
    def keys(self) -> str:
        native = QKeySequence.SequenceFormat.NativeText
        return ", ".join(keys.toString(native) for keys in self.action.shortcuts())


def items(window: QWidget) -> list[MenuItem]:
    """The menus' items. Submenus that are filled on opening are filled first."""
    bar = window.findChild(QMenuBar)
    return list(_within(bar.actions() if bar else (), ()))


def _within(actions: Iterable[QAction], trail: tuple[str, ...]) -> Iterator[MenuItem]:
    for action in actions:
        menu = action.menu()
        if isinstance(menu, QMenu):
            if action.isEnabled():
                menu.aboutToShow.emit()
                yield from _within(menu.actions(), (*trail, action.iconText()))
        elif action.isVisible() and not action.isSeparator():
            yield MenuItem(trail, action)
