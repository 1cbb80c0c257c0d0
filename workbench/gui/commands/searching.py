"""Searching all the IR of a run."""

from workbench.gui.actions import Command
from workbench.gui.state.workspace import Workspace


@Command("view.search", "&Search the Run…", ("View", 12), "Ctrl+Shift+F", "magnify")
def search(workspace: Workspace) -> None:
    workspace.reveal.emit("Search")


def search_for(workspace: Workspace, word: str) -> None:
    search(workspace)
    workspace.search_requests.asked.emit(word)
