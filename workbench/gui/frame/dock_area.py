"""Where the panels go: the pipeline's page, with its tabs in the centre and its docks around."""

from PySide6.QtCore import QByteArray, Qt, QTimer
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import (
    QApplication,
    QDockWidget,
    QMainWindow,
    QStackedWidget,
    QTabBar,
    QTabWidget,
    QWidget,
)

from workbench.gui import theme
from workbench.gui.frame.selection_bar import SelectionBar
from workbench.gui.frame.side_bar import SideBar
from workbench.gui.panel import Area, Panel
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.buttons import icon_button
from workbench.gui.widgets.layouts import boxed, column, row
from workbench.gui.widgets.tabs import underline_current_tab

_Dock = Qt.DockWidgetArea
_DOCKS: dict[Area, Qt.DockWidgetArea] = {
    "pipeline": _Dock.LeftDockWidgetArea,
    "library": _Dock.LeftDockWidgetArea,
    "details": _Dock.RightDockWidgetArea,
    "settings": _Dock.RightDockWidgetArea,
    "bottom": _Dock.BottomDockWidgetArea,
}
_SIDE_AREAS: tuple[Area, ...] = ("details", "settings")
"""Their docks start closed, and have buttons in the side bar."""
_SIDE_WIDTH = 250
_LEFT_WIDTH, _PIPELINE_HEIGHT, _BOTTOM_HEIGHT = 0.205, 0.58, 0.19
"""Shares of the window. They leave the IR over half of its area at 1366x768."""


class LazyPanel(QWidget):
    """A placeholder for a panel, which constructs it when it is first needed."""

    def __init__(self, kind: type[Panel], workspace: Workspace) -> None:
        super().__init__()
        self.kind = kind
        self._workspace = workspace
        self._panel: Panel | None = None
        self._column = column()
        self.setLayout(self._column)
        if kind.area in _SIDE_AREAS:
            self.setMinimumWidth(_SIDE_WIDTH)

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
        """Hide or show a dock's panel explicitly, since Qt reports a dock as visible even behind
        another's tab.
        """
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
        self.setCorner(Qt.Corner.BottomLeftCorner, _Dock.LeftDockWidgetArea)
        self._workspace = workspace
        self._panels = panels
        self._arranged = False
        self._retitling = QTimer(self, singleShot=True, interval=0)
        self._retitling.timeout.connect(self._retitle_docks)
        self._before_maximizing: QByteArray | None = None
        self.maximize = QAction("Ma&ximize the View", self, checkable=True)
        self.maximize.setShortcut("F11")
        self.maximize.triggered.connect(lambda: self._toggle_maximized(self._focused_bottom_dock()))
        self.maximize_button = icon_button(
            "arrow-expand", "Maximize or restore the view (F11)", self._toggle_maximized
        )
        self.view_tabs = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        self.view_tabs.setAccessibleName("View of the IR")
        underline_current_tab(self.view_tabs)
        self._views = QStackedWidget()
        self.view_tabs.currentChanged.connect(self._views.setCurrentIndex)
        selection_bar = SelectionBar(workspace)
        heading = row(self.view_tabs, selection_bar, self.maximize_button, spacing=0)
        heading.setStretchFactor(selection_bar, 1)
        heading.setAlignment(self.view_tabs, Qt.AlignmentFlag.AlignBottom)
        self._centre = boxed(column(heading, self._views, spacing=0))
        self.setCentralWidget(self._centre)
        self.docks: dict[str, QDockWidget] = {}
        for title, holder in panels.items():
            if holder.kind.area == "view":
                self._views.addWidget(holder)
                self.view_tabs.addTab(title)
            elif holder.kind.area in _DOCKS:
                self.docks[title] = self._dock(title, holder)
        self.side_bar = SideBar(self._docks_of(*_SIDE_AREAS), self._toggle_side_dock)
        self.addToolBar(Qt.ToolBarArea.RightToolBarArea, self.side_bar)
        self._place_docks()
        self._hide_tab_bars()
        self._first_layout = self.saveState()
        workspace.compiler_client.catalogue_changed.connect(self._hide_what_does_not_apply)

    def reveal(self, title: str) -> None:
        dock = self.docks.get(title)
        if (dock or self._centre).isHidden():
            self._end_maximizing()
        if dock:
            opens = dock.isHidden()
            dock.show()
            dock.raise_()
            if opens and self._panels[title].kind.area in _SIDE_AREAS:
                self._share_side()
            self._panels[title].set_in_view(True)
        else:
            self.view_tabs.setCurrentIndex(self._views.indexOf(self._panels[title]))

    def reset(self) -> None:
        self._end_maximizing()
        self._restore(self._first_layout)
        self._size_docks()
        self._hide_what_does_not_apply()

    def layout_state(self) -> bytes | None:
        """The layout to save, or None if the dock area has never been shown and so has no real
        sizes.
        """
        if not self._arranged:
            return None
        return bytes((self._before_maximizing or self.saveState()).data())

    def showEvent(self, event: QShowEvent) -> None:
        if not self._arranged:
            self._arranged = True
            self._retitle_docks()
            workspace = self._workspace
            if workspace.safe_mode or not self._restore(QByteArray(workspace.settings.layout)):
                self._size_docks()
            self._hide_what_does_not_apply()

    def _share_side(self) -> None:
        """The upper and lower side docks get equal heights, which Qt does not give closed ones."""
        shown = [dock for dock in self._docks_of(*_SIDE_AREAS) if not dock.isHidden()]
        self.resizeDocks(shown, [self.height() // 2] * len(shown), Qt.Orientation.Vertical)

    def _toggle_side_dock(self, title: str) -> None:
        """Closing one closes the side docks behind its tab, which would else take its place."""
        dock, side_docks = self.docks[title], self._docks_of(*_SIDE_AREAS)
        if not self.side_bar.buttons[title].isChecked():
            self._workspace.reveal.emit(title)
            return
        for closed in (*self.tabifiedDockWidgets(dock), dock):
            if closed in side_docks:
                closed.hide()

    def _focused_bottom_dock(self) -> QDockWidget | None:
        """The bottom dock that has the focus. From any other dock, F11 maximizes the IR views."""
        focused = QApplication.focusWidget()
        docks = (dock for dock in self._docks_of("bottom") if not dock.isFloating())
        return next((dock for dock in docks if focused and dock.isAncestorOf(focused)), None)

    def _toggle_maximized(self, kept: QDockWidget | None = None) -> None:
        """Give all the room to a dock, or else to the views of the IR."""
        if self._before_maximizing is not None:
            self._end_maximizing()
        elif self.isVisible():
            self._before_maximizing = self.saveState()
            for dock in self.docks.values():
                if dock is not kept and not dock.isFloating():
                    dock.hide()
            self._centre.setVisible(kept is None)
            self._workspace.notices.say("Press F11 to bring the other panels back.")
        self._show_maximized_state()

    def _end_maximizing(self) -> None:
        if self._before_maximizing is not None:
            state, self._before_maximizing = self._before_maximizing, None
            self._centre.show()
            self._restore(state)
            self._workspace.notices.said.emit("")
            self._show_maximized_state()

    def _show_maximized_state(self) -> None:
        maximized = self._before_maximizing is not None
        self.maximize.setChecked(maximized)
        self.maximize_button.setIcon(theme.icon("arrow-collapse" if maximized else "arrow-expand"))

    def _restore(self, state: QByteArray) -> bool:
        if state.isEmpty():
            return False
        self._hide_tab_bars()
        return self.restoreState(state)

    def _hide_tab_bars(self) -> None:
        """Hide the tab bars.

        Qt shows those that a new layout needs, but does not hide the old ones.
        """
        for bar in self._tab_bars():
            bar.hide()

    def _tab_bars(self) -> list[QTabBar]:
        return list(self.findChildren(QTabBar, options=Qt.FindChildOption.FindDirectChildrenOnly))

    def _dock(self, title: str, holder: LazyPanel) -> QDockWidget:
        dock = QDockWidget(title, self)
        dock.setObjectName(holder.kind.layout_key or title)
        dock.setWidget(holder)
        dock.visibilityChanged.connect(holder.set_in_view)
        dock.visibilityChanged.connect(lambda: self._retitling.start())
        dock.topLevelChanged.connect(lambda: self._retitling.start())
        return dock

    def _retitle_docks(self) -> None:
        """Remove the title bar of a tabbed dock, since its tab already names it and drags it."""
        for bar in self._tab_bars():
            underline_current_tab(bar)
        for dock in self.docks.values():
            tabbed = any(not other.isHidden() for other in self.tabifiedDockWidgets(dock))
            blank = dock.titleBarWidget()
            if tabbed and blank is None:
                dock.setTitleBarWidget(QWidget())
            elif not tabbed and blank is not None:
                dock.setTitleBarWidget(None)  # type: ignore[arg-type]
                blank.deleteLater()

    def _docks_of(self, *areas: Area) -> list[QDockWidget]:
        return [dock for t, dock in self.docks.items() if self._panels[t].kind.area in areas]

    def _first_docks(self) -> dict[Area, QDockWidget]:
        return {self._panels[t].kind.area: dock for t, dock in reversed(self.docks.items())}

    def _place_docks(self) -> None:
        first = self._first_docks()
        for area, side in _DOCKS.items():
            if area in first:
                self.addDockWidget(side, first[area], Qt.Orientation.Vertical)
        for title, dock in self.docks.items():
            if dock is not (leader := first[self._panels[title].kind.area]):
                self.tabifyDockWidget(leader, dock)
            dock.show()
        for dock in first.values():
            dock.raise_()
        for dock in self._docks_of(*_SIDE_AREAS):
            dock.hide()

    def _size_docks(self) -> None:
        first, size = self._first_docks(), self.window().size()
        left, width = [first["pipeline"], first["library"]], round(_LEFT_WIDTH * size.width())
        self.resizeDocks(left, [width, width], Qt.Orientation.Horizontal)
        upper = round(_PIPELINE_HEIGHT * size.height())
        heights = [upper, self.height() - upper, round(_BOTTOM_HEIGHT * size.height())]
        self.resizeDocks([*left, first["bottom"]], heights, Qt.Orientation.Vertical)

    def _hide_what_does_not_apply(self) -> None:
        for title, holder in self._panels.items():
            applies = holder.kind.applies(self._workspace)
            if holder.kind.area == "view":
                index = self._views.indexOf(holder)
                if self.view_tabs.isTabVisible(index) != applies:
                    self.view_tabs.setTabVisible(index, applies)
                    self.view_tabs.updateGeometry()
            elif (
                title in self.docks and self.docks[title].toggleViewAction().isVisible() != applies
            ):
                self.docks[title].toggleViewAction().setVisible(applies)
                self.docks[title].setVisible(applies and holder.kind.area not in _SIDE_AREAS)
