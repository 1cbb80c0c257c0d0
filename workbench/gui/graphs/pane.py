"""A GraphCanvas with its overview, search, buttons and menu: the widget for a panel to embed.

To show one function:
`pane.canvas.show_graph(GraphRequest(None, PrintedModule({name: packed}), name))`.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from workbench.analysis.analysis_process import AnalysisProcess
from workbench.analysis.graphs.drawing import LAYOUTS
from workbench.analysis.graphs.exports import export
from workbench.gui import theme
from workbench.gui.dialogs.files import ask_to_save
from workbench.gui.graphs import pictures
from workbench.gui.graphs.canvas import GraphCanvas
from workbench.gui.graphs.overview import GraphOverview
from workbench.gui.graphs.search import GraphSearchBox
from workbench.gui.graphs.view import ZOOM_STEP
from workbench.gui.state.waiting import Activity, in_thread
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.buttons import action_button
from workbench.gui.widgets.layouts import Item, boxed, column, row

_FORMATS = {"png": "PNG", "svg": "SVG", "graphml": "GraphML", "dot": "DOT"}


class GraphPane(QWidget):
    """A GraphCanvas with its overview, search box, buttons and menu.

    `tools` go at the left of its bar. `body`, in the layout `rows`, is all below the bar.
    """

    def __init__(self, workspace: Workspace, *tools: Item) -> None:
        super().__init__()
        self._workspace = workspace
        self._exporter = AnalysisProcess()
        workspace.closing.connect(self._exporter.close)
        canvas = self.canvas = GraphCanvas(workspace)
        self.overview = GraphOverview(canvas)
        self.search = GraphSearchBox(canvas, self)
        self.menu = QMenu(self)
        self.commands: dict[str, QAction] = {}
        self._fill_menu()
        more = QToolButton(autoRaise=True, popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        more.setIcon(theme.icon("dots-horizontal"))
        more.setToolTip("Folding, layout and export")
        more.setAccessibleName("Graph menu")
        more.setStyleSheet("QToolButton::menu-indicator { image: none }")
        more.setMenu(self.menu)
        buttons = (action_button(self.commands[name]) for name in ("focus", "fit"))
        bar = row(*tools, self.search, *buttons, more, margin=2, spacing=2)
        bar.setStretchFactor(self.search, 1)
        self.body = boxed(row(canvas, self.overview, spacing=0))
        self.rows = column(bar, self.body, spacing=0)
        self.rows.setStretchFactor(self.body, 1)
        self.setLayout(self.rows)
        self.setFocusProxy(canvas)
        canvas.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        canvas.customContextMenuRequested.connect(
            lambda at: self.menu.popup(canvas.mapToGlobal(at))
        )
        canvas.changed.connect(self._enable)
        self._enable()

    def export(self, suffix: str, path: Path) -> None:
        """A picture is of the graph as it is folded now. GraphML and DOT have every node."""
        scene, activity = self.canvas.scene, Activity(f"Writing {path.name}")
        if suffix in ("png", "svg"):
            save = pictures.save_png if suffix == "png" else pictures.save_svg
            future = in_thread(lambda: save(scene, path))
        else:
            activity.stop, place = self._exporter.stop, str(path.absolute())
            future = self._exporter.compute(
                export, scene.drawing.graph_diff, suffix == "dot", place
            )
        say = self._workspace.notices.say
        self._workspace.background.when(future, lambda _: say(f"Wrote {path}."), activity=activity)

    def _ask_to_export(self, suffix: str) -> None:
        name = _FORMATS[suffix]
        title, filters = f"Export the Graph as {name}", f"{name} (*.{suffix})"
        if path := ask_to_save(self._workspace, title, filters, f".{suffix}"):
            self.export(suffix, path)

    def _add(
        self, menu: QMenu, name: str, text: str, do: Callable[[], object], *keys: str
    ) -> QAction:
        action = self.commands[name] = menu.addAction(text)
        action.triggered.connect(lambda: do())
        action.setShortcuts([QKeySequence(key) for key in keys])
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        action.setShortcutVisibleInContextMenu(True)
        if keys:
            action.setToolTip(f"{action.iconText()} ({keys[0]})")
        self.canvas.addAction(action)
        return action

    def _fill_menu(self) -> None:
        canvas, menu, add = self.canvas, self.menu, self._add

        def fold_all(closed: bool | None) -> None:
            canvas.configure(all_closed=closed, closed={})

        def widen(step: int) -> None:
            canvas.configure(reach=max(canvas.options.reach + step, 1))

        def toggle_focus() -> None:
            canvas.set_focused(focus.isChecked())

        def toggle_plumbing() -> None:
            canvas.configure(plumbing=plumbing.isChecked())

        add(menu, "open", "&Open Callee", canvas.open_current, "Return", "Enter")
        add(menu, "next edge", "Select Ne&xt Edge", canvas.choose_next_edge, "E")
        add(menu, "clear", "Select &Nothing", lambda: canvas.picked.emit(None), "Esc")
        menu.addSeparator()
        focus = add(menu, "focus", "Focus on Neigh&bourhood", toggle_focus, "N")
        focus.setIcon(theme.icon("image-filter-center-focus"))
        focus.setCheckable(True)
        add(menu, "widen", "&Widen Neighbourhood", partial(widen, 1), "]")
        add(menu, "narrow", "Na&rrow Neighbourhood", partial(widen, -1), "[")
        menu.addSeparator()
        add(menu, "fold", "&Fold or Unfold", canvas.toggle_fold, "Space")
        add(menu, "fold all", "Fold &All", partial(fold_all, True), "Shift+F")
        add(menu, "unfold all", "&Unfold All", partial(fold_all, False), "Shift+U")
        add(menu, "fold repeats", "Fold Only Re&peats", partial(fold_all, None), "Shift+R")
        plumbing = add(menu, "plumbing", "Show &Constants and Bookkeeping", toggle_plumbing, "C")
        plumbing.setCheckable(True)
        menu.addSeparator()
        zoom = menu.addMenu("&Zoom")
        add(zoom, "zoom in", "&In", partial(canvas.zoom, ZOOM_STEP), "+", "=")
        add(zoom, "zoom out", "&Out", partial(canvas.zoom, 1 / ZOOM_STEP), "-")
        add(zoom, "full size", "&Full Size", lambda: canvas.zoom(1 / canvas.camera.scale), "1")
        add(zoom, "fit", "Fit the &Graph", canvas.fit, "0").setIcon(theme.icon("fit-to-screen"))
        layouts, styles = menu.addMenu("&Layout"), QActionGroup(self)
        for style in LAYOUTS:
            text = style.title() if style == LAYOUTS[0] else f"{style.title()} (networkx)"
            action = styles.addAction(add(layouts, style, text, partial(self._restyle, style)))
            action.setCheckable(True)
            action.setChecked(style == LAYOUTS[0])
        layouts.addSeparator()
        add(layouts, "again", "Lay Out &Again", canvas.configure, "L")
        exports = menu.addMenu("&Export")
        for suffix, name in _FORMATS.items():
            add(exports, suffix, f"{name}…", partial(self._ask_to_export, suffix))

    def _restyle(self, style: str) -> None:
        self.canvas.configure(layout=style)

    def _enable(self) -> None:
        canvas, box = self.canvas, self.canvas.box
        for suffix in _FORMATS:
            self.commands[suffix].setEnabled(canvas.ready)
        self.commands["open"].setEnabled(bool(box and (box.fold or box.callee)))
        self.commands["open"].setText("&Open Fold" if box and box.fold else "&Open Callee")
        self.commands["next edge"].setEnabled(bool(box or canvas.edge))
        self.commands["fold"].setEnabled(bool(box and (box.fold or box.within)))
        self.commands["focus"].setEnabled(canvas.focused or canvas.selected is not None)
        self.commands["widen"].setEnabled(canvas.focused)
        self.commands["narrow"].setEnabled(canvas.focused and canvas.options.reach > 1)
