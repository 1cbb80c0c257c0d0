"""The selected function as a graph, with what the pass changed and where a node went."""

from PySide6.QtGui import QHideEvent, QShowEvent

from workbench.gui.panel import Panel
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.layouts import column


class GraphPanel(Panel):
    """The panel that shows the selected function as a graph."""

    title = "Graph"
    area = "view"

    def __init__(self, workspace: Workspace) -> None:
        # Only now, since the window imports every panel as it starts.
        from workbench.gui.panels.graph.explorer import GraphExplorer

        super().__init__(workspace)
        self.explorer = GraphExplorer(workspace)
        self.setLayout(column(self.explorer))
        self.setFocusProxy(self.explorer.canvas)
        self.follow(*self.explorer.causes)

    def refresh(self) -> None:
        self.explorer.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.workspace.actions["view.graph"].setMenu(self.explorer.menu)

    def hideEvent(self, event: QHideEvent) -> None:
        self.workspace.actions["view.graph"].setMenu(None)  # type: ignore[arg-type]
