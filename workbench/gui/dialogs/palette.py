"""The command palette: any action, panel or pass, by a few of its letters."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QHeaderView,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
)

from workbench.gui import theme
from workbench.gui.state import step_edits
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets import menus
from workbench.gui.widgets.layouts import column
from workbench.gui.widgets.main_window import main_window
from workbench.model.search import search

_MAX_SHOWN = 60
_MOVING = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class PaletteItem(NamedTuple):
    """One entry of the command palette."""

    text: str
    where: str
    keys: str
    do: Callable[[], object]


class CommandPalette(QFrame):
    """The popup that finds an action, a panel or a pass by a few of its letters."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(main_window(workspace), Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setFrameShape(QFrame.Shape.Box)
        self._workspace = workspace
        self._actions = [
            PaletteItem(item.text, " > ".join(item.trail), item.keys, item.action.trigger)
            for item in menus.items(main_window(workspace))
            if item.action.isEnabled()
        ]
        self._shown: list[PaletteItem] = []
        self.query = QLineEdit(placeholderText="An action, a panel, or a pass to add")
        self.query.setAccessibleName("Command")
        self.list = QTreeWidget(columnCount=3)
        self.list.setHeaderHidden(True)
        self.list.setRootIsDecorated(False)
        self.list.setAccessibleName("Matching commands")
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        header = self.list.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.setLayout(column(self.query, self.list, margin=6))
        self.query.installEventFilter(self)
        self.query.textChanged.connect(self._filter)
        self.query.returnPressed.connect(self._choose)
        self.list.itemClicked.connect(self._choose)
        self.resize(620, 400)
        self.move(
            main_window(workspace).mapToGlobal(
                QPoint((main_window(workspace).width() - 620) // 2, 60)
            )
        )
        self._filter("")
        self.query.setFocus()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        pressed = event.type() == QEvent.Type.KeyPress
        if pressed and isinstance(event, QKeyEvent) and event.key() in _MOVING:
            return QApplication.sendEvent(self.list, event)
        return False

    def _filter(self, query: str) -> None:
        words = query.lower().split()
        found = [
            choice
            for choice in (*self._actions, *(self._passes(query) if words else ()))
            if choice.where == "Add pass"
            or all(word in f"{choice.where} {choice.text}".lower() for word in words)
        ]
        start = " ".join(words)
        found.sort(key=lambda c: (c.text.lower() != start, not c.text.lower().startswith(start)))
        self._shown = found[:_MAX_SHOWN] if words else found
        self.list.clear()
        for choice in self._shown:
            item = QTreeWidgetItem(self.list, list(choice[:3]))
            item.setForeground(1, theme.colour("muted"))
        if first := self.list.topLevelItem(0):
            self.list.setCurrentItem(first)

    def _passes(self, query: str) -> Iterator[PaletteItem]:
        for entry in search(self._workspace.catalogue.passes, query):
            if not entry.unavailable:
                yield PaletteItem(
                    entry.label, "Add pass", entry.group, partial(self._add, entry.id)
                )

    def _add(self, entry_id: str) -> None:
        step_edits.add_passes(self._workspace, [entry_id])
        self._workspace.reveal.emit("Sequential")

    def _choose(self) -> None:
        if (position := self.list.currentIndex().row()) >= 0:
            self.close()
            self._workspace.attempt(self._shown[position].do)
