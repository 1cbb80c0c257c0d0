"""Starting, opening and closing a project."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt

from workbench.gui.actions import FILE_KINDS, Choices, Command, FileKind
from workbench.gui.dialogs.files import ask_to_open
from workbench.gui.dialogs.saving import may_lose
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.main_window import main_window
from workbench.model.project import Project
from workbench.storage import examples, project_file


def watch(workspace: Workspace) -> None:
    workspace.open_requested.connect(
        lambda path: workspace.attempt(lambda: open_file(workspace, path)),
        Qt.ConnectionType.QueuedConnection,
    )


def may_discard(workspace: Workspace) -> bool:
    """Whether the document may be replaced. If it has changes, the user is asked."""
    return may_lose(workspace, workspace.document)


def may_close(workspace: Workspace) -> bool:
    return all(may_lose(workspace, document) for document in reversed(workspace.documents))


def open_file(workspace: Workspace, path: Path) -> None:
    """Open any file that the workbench knows."""
    opener = next(opener for kind, opener in FILE_KINDS if kind.accepts(path))
    workspace.notices.withdraw("error")
    opener(workspace, path.absolute())


@FileKind("Projects", "*.pwb", project_file.is_project)
def open_project(workspace: Workspace, path: Path) -> None:
    if not may_discard(workspace):
        return
    if examples.is_example(path):
        # An example is a start for the user's own project, so Save asks for a name.
        workspace.document.reset(project_file.load(path))
        workspace.runs.start()
    else:
        workspace.document.open(path)
        workspace.settings.remember(path)


@Command("file.new", "&New Project", ("File", 0), "Ctrl+N")
def new(workspace: Workspace) -> None:
    if may_discard(workspace):
        workspace.document.reset(Project())


@Command("file.open", "&Open…", ("File", 1), "Ctrl+O", "folder-open-outline")
def choose_file(workspace: Workspace) -> None:
    filters = [f"{kind.name} ({kind.patterns})" for kind, _ in FILE_KINDS]
    everything = " ".join(dict.fromkeys(" ".join(k.patterns for k, _ in FILE_KINDS).split()))
    filters = [f"All that opens ({everything})", *filters, "All files (*)"]
    if path := ask_to_open(workspace, "Open", ";;".join(filters)):
        open_file(workspace, path)


@Command("file.recent", "Open &Recent", ("File", 2), submenu=True)
def recent(workspace: Workspace) -> Choices:
    return [(name, partial(open_file, workspace, Path(name))) for name in workspace.settings.recent]


@Command("file.examples", "Open &Example", ("File", 3), submenu=True)
def shipped(workspace: Workspace) -> Choices:
    return [(e.title, partial(open_file, workspace, e.path)) for e in examples.shipped()]


@Command("file.quit", "&Quit", ("File", 90), "Ctrl+Q")
def leave(workspace: Workspace) -> None:
    main_window(workspace).close()
