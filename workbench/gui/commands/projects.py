"""New, open, save, and getting unsaved work back."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt

from workbench.gui.actions import FILE_KINDS, Choices, Command, FileKind
from workbench.gui.dialogs.files import ask_to_open, ask_to_save
from workbench.gui.dialogs.unsaved import may_lose
from workbench.gui.state.notices import Notice
from workbench.gui.state.workspace import Workspace
from workbench.model.project import Project
from workbench.storage import examples, project_file, recovery


def watch(workspace: Workspace) -> None:
    workspace.open_requested.connect(
        lambda path: workspace.attempt(lambda: open_file(workspace, path)),
        Qt.ConnectionType.QueuedConnection,
    )
    _offer_recovery(workspace)


def may_discard(workspace: Workspace) -> bool:
    """Whether the document may be replaced. If it has changes, the user is asked."""
    document = workspace.document
    return may_lose(workspace, document.title, document.history, partial(_save_project, workspace))


def may_close(workspace: Workspace) -> bool:
    sides = workspace.side_documents
    settled = all(may_lose(workspace, side.title, side.history, side.save) for side in sides)
    return settled and may_discard(workspace)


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


@Command("file.save", "&Save", ("File", 20), "Ctrl+S", "content-save-outline")
def save(workspace: Workspace) -> None:
    if side := workspace.in_front:
        side.save()
    else:
        _save_project(workspace)


@Command("file.save-as", "Save &As…", ("File", 21), "Ctrl+Shift+S")
def save_as(workspace: Workspace) -> None:
    if side := workspace.in_front:
        side.save(ask=True)
    else:
        _save_project(workspace, ask=True)


@Command("file.quit", "&Quit", ("File", 90), "Ctrl+Q")
def leave(workspace: Workspace) -> None:
    workspace.window.close()


def _save_project(workspace: Workspace, ask: bool = False) -> None:
    known = None if ask else workspace.document.path
    path = known or ask_to_save(workspace, "Save project", "Projects (*.pwb)", project_file.SUFFIX)
    if path is None:
        return
    workspace.document.save(path)
    workspace.settings.remember(path)
    workspace.notices.withdraw("error")
    workspace.notices.say(f"Saved {path}")


def _offer_recovery(workspace: Workspace) -> None:
    """Offer the newest work that a killed application left, and after it the next."""
    for copy, work in recovery.orphans(recovery.Unsaved)[:1]:
        source = work.project.input
        name = Path(work.path or (source.path if source else "") or "an untitled project").name
        offers = (
            ("Restore", partial(_restore, workspace, copy, work)),
            ("Discard", partial(_drop, workspace, copy)),
        )
        text = f"Pass Workbench did not close normally, and kept unsaved work on {name}."
        workspace.notices.post("unsaved", Notice(text, "info", offers))


def _restore(workspace: Workspace, copy: recovery.RecoveryCopy, work: recovery.Unsaved) -> None:
    if may_discard(workspace):
        path = Path(work.path) if work.path else None
        workspace.document.reset(work.project, path, work.trusted, modified=True)
        workspace.document.write_recovery_copy()
        copy.discard()
    _offer_recovery(workspace)


def _drop(workspace: Workspace, copy: recovery.RecoveryCopy) -> None:
    copy.discard()
    _offer_recovery(workspace)
