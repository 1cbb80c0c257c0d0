"""The main window, which only puts the parts together."""

from functools import partial

from PySide6.QtCore import QByteArray, QMargins, QPoint, QRect, QSize, Qt
from PySide6.QtGui import (
    QAction,
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
)
from PySide6.QtWidgets import QMainWindow, QMenu, QStackedWidget, QWidget

from workbench import NAME
from workbench.gui import actions
from workbench.gui.commands.projects import may_close
from workbench.gui.frame import tab_order
from workbench.gui.frame.banner import NoticeBanner
from workbench.gui.frame.contents import PANELS, WATCHERS
from workbench.gui.frame.dock_area import DockArea, LazyPanel
from workbench.gui.frame.status_bar import StatusBar
from workbench.gui.frame.tool_bar import ToolBar
from workbench.gui.panel import Panel
from workbench.gui.state import input_edits
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.layouts import boxed, column
from workbench.gui.widgets.main_window import finish_typing
from workbench.runner.pool import WorkerPool
from workbench.runner.worker import Worker
from workbench.storage.settings import Settings

DOCK_AREA = "Pipeline"
_FIRST_SIZE = QSize(1680, 1000)
_FRAME = QMargins(8, 40, 8, 8)


class MainWindow(QMainWindow):
    """The main window, which puts the bars, the docks and the pages together."""

    def __init__(self, worker: Worker, pool: WorkerPool, settings: Settings) -> None:
        super().__init__()
        workspace = self.workspace = Workspace(self, worker, pool, settings)
        menus = actions.install(workspace, self.menuBar(), WATCHERS)
        self._holders = {kind.title: LazyPanel(kind, workspace) for kind in PANELS}
        self.dock_area = DockArea(workspace, self._holders)
        start, *others = (item for item in self._holders.items() if item[1].kind.area == "page")
        self._pages: dict[str, QWidget] = dict([start, (DOCK_AREA, self.dock_area), *others])
        self.tools = ToolBar(workspace)
        self._stack = QStackedWidget()
        for title, page in self._pages.items():
            self._stack.addWidget(page)
            self.tools.pages.addTab(title)
        self.tools.pages.currentChanged.connect(self._stack.setCurrentIndex)
        self.addToolBar(self.tools)
        body = column(NoticeBanner(workspace), self._stack, spacing=0)
        body.setStretchFactor(self._stack, 1)
        self.setCentralWidget(boxed(body))
        self.setStatusBar(StatusBar(workspace))
        self.setAcceptDrops(True)

        menus["View"].addSeparator()
        self._destinations = self._list_destinations(menus["View"].addMenu("&Go To"))
        panels = menus["View"].addMenu("Show or Hide &Panels")
        panels.addActions([dock.toggleViewAction() for dock in self.dock_area.docks.values()])
        menus["View"].addAction(self.dock_area.maximize)
        menus["View"].addAction("&Reset Layout", self.dock_area.reset)
        workspace.reveal.connect(self.reveal)
        workspace.reveal_without_focus.connect(self._reveal_without_focus)
        workspace.document.replaced.connect(lambda: self.reveal(DOCK_AREA))
        workspace.document.state_changed.connect(self._retitle)
        workspace.compiler_client.catalogue_changed.connect(self._offer_pages)
        self._retitle()
        self._offer_pages()
        self._fills_screen = False
        if workspace.safe_mode or not self.restoreGeometry(QByteArray(settings.geometry)):
            room = self.screen().availableGeometry()
            first = QRect(QPoint(), room.size().boundedTo(_FIRST_SIZE))
            first.moveCenter(room.center())
            self.setGeometry(first)
            self._fills_screen = not room.contains(first.marginsAdded(_FRAME))

    def show_on_screen(self) -> None:
        """Maximized if the screen has no room for the first window with its title bar."""
        if self._fills_screen:
            self.showMaximized()
        else:
            self.show()

    def panel(self, title: str) -> Panel:
        return self._holders[title].panel

    def reveal(self, title: str) -> None:
        page = title if title in self._pages else DOCK_AREA
        self.tools.pages.setCurrentIndex(list(self._pages).index(page))
        if title != page:
            self.dock_area.reveal(title)
            self.panel(title).setFocus(Qt.FocusReason.ShortcutFocusReason)

    def _reveal_without_focus(self, title: str) -> None:
        focused = self.focusWidget()
        self.reveal(title)
        if focused:
            focused.setFocus()

    def focusNextPrevChild(self, forward: bool) -> bool:
        return tab_order.move_focus(self, forward) or super().focusNextPrevChild(forward)

    def closeEvent(self, event: QCloseEvent) -> None:
        finish_typing(self.workspace)
        if not may_close(self.workspace):
            event.ignore()
            return
        settings = self.workspace.settings
        if not self.workspace.safe_mode:
            settings.geometry = bytes(self.saveGeometry().data())
            settings.layout = self.dock_area.layout_state() or settings.layout
        settings.save()
        self.workspace.close()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if input_edits.is_openable(event.mimeData()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.workspace.attempt(lambda: input_edits.take(self.workspace, event.mimeData()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Treat a paste that no control has handled as a possible input."""
        pasted = event.matches(QKeySequence.StandardKey.Paste)
        if pasted and input_edits.is_openable(QGuiApplication.clipboard().mimeData()):
            self.workspace.actions["input.paste"].trigger()
        else:
            super().keyPressEvent(event)

    def _retitle(self) -> None:
        document = self.workspace.document
        name = NAME + (" (safe mode)" if self.workspace.safe_mode else "")
        self.setWindowTitle(f"{document.title.replace('[*]', '[*][*]')}[*] – {name}")
        self.setWindowModified(document.modified)

    def _list_destinations(self, menu: QMenu) -> dict[str, QAction]:
        """Ctrl and a digit go to a page, Alt and a digit to a view of the IR."""
        views = [title for title, holder in self._holders.items() if holder.kind.area == "view"]
        groups = (("Ctrl", list(self._pages)), ("Alt", views), (None, list(self.dock_area.docks)))
        found = {}
        for modifier, titles in groups:
            for number, title in enumerate(titles, 1):
                found[title] = menu.addAction(title, partial(self.reveal, title))
                found[title].setShortcut(f"{modifier}+{number}" if modifier else "")
            menu.addSeparator()
        return found

    def _offer_pages(self) -> None:
        for title, action in self._destinations.items():
            action.setVisible(
                title == DOCK_AREA or self._holders[title].kind.applies(self.workspace)
            )
        for index, title in enumerate(self._pages):
            # A call that changes nothing makes Qt forget the new layout, which leaves a gap.
            shown = self._destinations[title].isVisible()
            if self.tools.pages.isTabVisible(index) != shown:
                self.tools.pages.setTabVisible(index, shown)
        # Qt does not tell the tool bar that the tabs need another width.
        self.tools.pages.updateGeometry()
