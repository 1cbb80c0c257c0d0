"""Searching all the IR of a run."""

from PySide6.QtCore import QObject, Signal

from workbench.gui.actions import Command
from workbench.gui.state.workspace import Workspace


class Sought(QObject):
    """Where the Search panel and the views meet. Get it with `workspace.service(Sought)`.

    `asked` gives a word to search for, and `located` the text at the place that is now selected.
    """

    asked = Signal(str)
    located = Signal(str)


@Command("view.search", "&Search the Run…", ("View", 12), "Ctrl+Shift+F", "magnify")
def search(workspace: Workspace) -> None:
    workspace.reveal.emit("Search")


def search_for(workspace: Workspace, word: str) -> None:
    search(workspace)
    workspace.service(Sought).asked.emit(word)
