"""Each command is declared once, and from that gets its menu item, shortcut and button."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar

from workbench.gui import theme
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.main_window import finish_typing, main_window
from workbench.gui.widgets.text import menu_text
from workbench.model import traces

MENUS = ("File", "Edit", "Pipeline", "Schedule", "Run", "View", "Help")
_MENU_NEEDS = {"Schedule": traces.ABILITY}

Choices = Iterable[tuple[str, Callable[[], object]]]
Handler = TypeVar("Handler", bound=Callable[[Workspace], object])
Opener = Callable[[Workspace, Path], object]


@dataclass(frozen=True)
class Command:
    """A menu command, declared by decorating its function, which may raise UserError.

    `place` is the menu and a rank in it; a separator stands wherever the tens change. A `local`
    shortcut works only in a widget that has added the action. A `submenu`'s function gives
    Choices each time that it opens. It is hidden while the compiler lacks the ability that it, or
    its menu, `needs`.
    """

    id: str
    text: str
    place: tuple[str, int]
    keys: str | tuple[str, ...] = ()
    icon: str | None = None
    tone: str = "muted"
    enabled: Callable[[Workspace], object] | None = None
    checked: Callable[[Workspace], bool] | None = None
    local: bool = False
    submenu: bool = False
    needs: str | None = None

    def __call__(self, handler: Handler) -> Handler:
        COMMANDS[self.id] = (self, handler)
        return handler


@dataclass(frozen=True)
class FileKind:
    """A kind of file that the window opens, declared by decorating the function that opens it.

    A file goes to the lowest `rank` that `accepts` it.
    """

    name: str
    patterns: str
    accepts: Callable[[Path], bool]
    rank: int = 0

    def __call__(self, opener: Opener) -> Opener:
        FILE_KINDS.append((self, opener))
        FILE_KINDS.sort(key=lambda item: item[0].rank)
        return opener


COMMANDS: dict[str, tuple[Command, Callable[[Workspace], object]]] = {}
FILE_KINDS: list[tuple[FileKind, Opener]] = []


def install(
    workspace: Workspace, bar: QMenuBar, watchers: Iterable[Callable[[Workspace], None]]
) -> dict[str, QMenu]:
    """Make the actions, fill the menus, and connect the `watchers` to the workspace."""
    menus = {name: bar.addMenu(f"&{name}") for name in MENUS}
    sections: dict[str, int] = {}
    for command, handler in sorted(COMMANDS.values(), key=lambda item: item[0].place):
        name, rank = command.place
        if sections.setdefault(name, rank // 10) != rank // 10:
            sections[name] = rank // 10
            menus[name].addSeparator()
        action = workspace.actions[command.id] = _action(command, handler, workspace, menus[name])
        menus[name].addAction(action)
    for watch in watchers:
        watch(workspace)
    workspace.commands_stale.connect(lambda: _refresh(workspace, menus))
    _refresh(workspace, menus)
    return menus


def _action(
    command: Command, handler: Callable[[Workspace], object], workspace: Workspace, menu: QMenu
) -> QAction:
    if command.submenu:
        submenu = QMenu(command.text, menu)
        submenu.aboutToShow.connect(lambda: _offer(submenu, handler(workspace), workspace))
        action = submenu.menuAction()
    else:
        action = QAction(command.text, main_window(workspace))
        action.triggered.connect(lambda: finish_typing(workspace))
        action.triggered.connect(lambda: workspace.attempt(lambda: handler(workspace)))
        action.triggered.connect(workspace.commands_stale)
    keys = (command.keys,) if isinstance(command.keys, str) else command.keys
    action.setShortcuts([QKeySequence(key) for key in keys])
    action.setCheckable(command.checked is not None)
    if command.local:
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
    if command.icon:
        action.setIcon(theme.icon(command.icon, command.tone))
    if keys:
        native = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(f"{action.iconText()} ({native})")
    return action


def _offer(menu: QMenu, choices: object, workspace: Workspace) -> None:
    assert isinstance(choices, Iterable)
    menu.clear()
    for text, choose in choices:
        menu.addAction(menu_text(text), partial(workspace.attempt, choose))
    if menu.isEmpty():
        menu.addAction("(none)").setEnabled(False)


def _refresh(workspace: Workspace, menus: dict[str, QMenu]) -> None:
    for title, ability in _MENU_NEEDS.items():
        menus[title].menuAction().setVisible(workspace.offers(ability))
    for name, action in workspace.actions.items():
        command = COMMANDS[name][0]
        if needs := command.needs or _MENU_NEEDS.get(command.place[0]):
            action.setVisible(workspace.offers(needs))
        if command.enabled:
            action.setEnabled(bool(command.enabled(workspace)))
        if command.checked:
            action.setChecked(command.checked(workspace))
