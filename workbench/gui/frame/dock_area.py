"""Where the panels go: the pipeline's page, with its tabs in the centre and its docks around."""

from PySide6.QtCore import QByteArray, Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabBar, QTabWidget, QWidget

from workbench.gui.frame.selection_bar import SelectionBar
from workbench.gui.panel import Area, Panel
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.layouts import boxed, column

_Dock = Qt.DockWidgetArea
_DOCKS: dict[Area, Qt.DockWidgetArea] = {
    "library": _Dock.LeftDockWidgetArea,
    "pipeline": _Dock.LeftDockWidgetArea,
    "details": _Dock.RightDockWidgetArea,
    "settings": _Dock.RightDockWidgetArea,
    "bottom": _Dock.BottomDockWidgetArea,
}
_WIDTHS: dict[Area, float] = {"library": 0.135, "pipeline": 0.215, "details": 0.185}
"""Shares of the window's width. The IR gets the rest."""
_BOTTOM_HEIGHT = 0.25


class LazyPanel(QWidget):
    """A placeholder for a panel, which constructs it when it is first needed."""

    def __init__(self, kind: type[Panel], workspace: Workspace) -> None:
        super().__init__()
        self.kind = kind
        self._workspace = workspace
        self._panel: Panel | None = None
        self._column = column()
        self.setLayout(self._column)

    @property
    def panel(self) -> Panel:
        if self._panel is None:
            self._panel = self.kind(self._workspace)
            self._column.addWidget(self._panel)
        return self._panel

    def showEvent(self, event: QShowEvent) -> None:
        if self.kind.area not in _DOCKS:
            self.set_in_view(True)

    def set_in_view(self, in_view: bool) -> None:
        """Qt calls a dock visible even behind another's tab, so its panel is hidden by hand."""
        if in_view or self._panel:
            self.panel.setVisible(in_view)


class DockArea(QMainWindow):
    """The pipeline's page, with tabs in the centre and docks around them."""

    def __init__(self, workspace: Workspace, panels: dict[str, LazyPanel]) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        self.setTabPosition(_Dock.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        self.setDockNestingEnabled(True)
        self.setCorner(Qt.Corner.BottomRightCorner, _Dock.RightDockWidgetArea)
        self._workspace = workspace
        self._panels = panels
        self._arranged = False
        self._retitling = QTimer(self, singleShot=True, interval=0)
        self._retitling.timeout.connect(self._retitle_docks)
        self.views = QTabWidget()
        self.views.setDocumentMode(True)
        self.setCentralWidget(boxed(column(SelectionBar(workspace), self.views, spacing=0)))
        self.docks: dict[str, QDockWidget] = {}
        for title, holder in panels.items():
            if holder.kind.area == "view":
                self.views.addTab(holder, title)
            elif holder.kind.area in _DOCKS:
                self.docks[title] = self._dock(title, holder)
        self._place_docks()
        self._hide_tab_bars()
        self._first_layout = self.saveState()
        workspace.compiler_client.catalogue_changed.connect(self._hide_what_does_not_apply)

    def reveal(self, title: str) -> None:
        if title in self.docks:
            self.docks[title].show()
            self.docks[title].raise_()
            self._panels[title].set_in_view(True)
        else:
            self.views.setCurrentWidget(self._panels[title])

    def reset(self) -> None:
        self._restore(self._first_layout)
        self._size_docks()
        self._hide_what_does_not_apply()

    def layout_state(self) -> bytes | None:
        """None until the dock area has been shown, when its sizes mean nothing."""
        return bytes(self.saveState().data()) if self._arranged else None

    def showEvent(self, event: QShowEvent) -> None:
        if not self._arranged:
            self._arranged = True
            self._retitle_docks()
            workspace = self._workspace
            if workspace.safe_mode or not self._restore(QByteArray(workspace.settings.layout)):
                self._size_docks()
            self._hide_what_does_not_apply()

    def _restore(self, state: QByteArray) -> bool:
        if state.isEmpty():
            return False
        self._hide_tab_bars()
        return self.restoreState(state)

    def _hide_tab_bars(self) -> None:
        """Qt shows those that a new layout needs, but leaves the old ones lying about."""
        for bar in self.findChildren(QTabBar, options=Qt.FindChildOption.FindDirectChildrenOnly):
            bar.hide()

    def _dock(self, title: str, holder: LazyPanel) -> QDockWidget:
        dock = QDockWidget(title, self)
        dock.setObjectName(title)
        dock.setWidget(holder)
        dock.visibilityChanged.connect(holder.set_in_view)
        dock.visibilityChanged.connect(lambda: self._retitling.start())
        dock.topLevelChanged.connect(lambda: self._retitling.start())
        return dock

    def _retitle_docks(self) -> None:
        """A dock's tab names it and drags it, so a title bar below the tab only takes room."""
        for dock in self.docks.values():
            tabbed = any(not other.isHidden() for other in self.tabifiedDockWidgets(dock))
            blank = dock.titleBarWidget()
            if tabbed and blank is None:
                dock.setTitleBarWidget(QWidget())
            elif not tabbed and blank is not None:
                dock.setTitleBarWidget(None)  # type: ignore[arg-type]
                blank.deleteLater()

    def _first_docks(self) -> dict[Area, QDockWidget]:
        return {self._panels[t].kind.area: dock for t, dock in reversed(self.docks.items())}

    def _place_docks(self) -> None:
        first = self._first_docks()
        for area, side in _DOCKS.items():
            across = Qt.Orientation.Horizontal if area == "pipeline" else Qt.Orientation.Vertical
            if area in first:
                self.addDockWidget(side, first[area], across)
        for title, dock in self.docks.items():
            if dock is not (leader := first[self._panels[title].kind.area]):
                self.tabifyDockWidget(leader, dock)
            dock.show()
        for dock in first.values():
            dock.raise_()

    def _size_docks(self) -> None:
        first, size = self._first_docks(), self.window().size()
        widths = {
            first[a]: round(share * size.width()) for a, share in _WIDTHS.items() if a in first
        }
        self.resizeDocks(list(widths), list(widths.values()), Qt.Orientation.Horizontal)
        halves = [first["details"], first["settings"]]
        self.resizeDocks(halves, [size.height() // 2] * 2, Qt.Orientation.Vertical)
        if "bottom" in first:
            height = round(_BOTTOM_HEIGHT * size.height())
            self.resizeDocks([first["bottom"]], [height], Qt.Orientation.Vertical)

    def _hide_what_does_not_apply(self) -> None:
        for title, holder in self._panels.items():
            applies = holder.kind.applies(self._workspace)
            if holder.kind.area == "view":
                self.views.setTabVisible(self.views.indexOf(holder), applies)
            elif (
                title in self.docks and self.docks[title].toggleViewAction().isVisible() != applies
            ):
                self.docks[title].toggleViewAction().setVisible(applies)
                self.docks[title].setVisible(applies)
