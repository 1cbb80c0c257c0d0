"""Puts the graph's menu in the menu bar, and so in the command palette."""

from workbench.gui.actions import Command
from workbench.gui.state.workspace import Workspace


@Command("view.graph", "Gr&aph", ("View", 13))
def show_graph(workspace: Workspace) -> None:
    """While the graph is in view, its own menu opens from this item."""
    workspace.reveal.emit("Graph")
