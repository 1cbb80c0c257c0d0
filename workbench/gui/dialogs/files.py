"""Asking for a file to open or to save."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.main_window import main_window
from workbench.storage import files, places
from workbench.storage.outputs import OutputKind, check_outputs, files_read


def ask_to_open(workspace: Workspace, title: str, filters: str) -> Path | None:
    name = QFileDialog.getOpenFileName(
        main_window(workspace), title, str(_folder(workspace)), filters
    )[0]
    return Path(name) if name else None


def ask_to_save(
    workspace: Workspace,
    title: str,
    filters: str,
    suffix: str,
    *,
    kind: OutputKind = "other",
    own_file: Path | None = None,
    name: str | None = None,
) -> Path | None:
    """`suffix`, such as `.py`, ends the suggested name, and any name typed without one.
    The project's name is suggested, unless a `name` is given.

    Raises UserError for a file that holds another `kind`, or that the window reads. A document
    may still replace its `own_file`.
    """
    dialog = QFileDialog(main_window(workspace), title, str(_folder(workspace)), filters)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix.rpartition(".")[2])
    dialog.selectFile(name or workspace.document.title + suffix)
    chosen = dialog.selectedFiles() if dialog.exec() else None
    dialog.deleteLater()
    if not chosen:
        return None
    path = Path(chosen[0])
    is_own = own_file is not None and own_file.resolve() == path.resolve()
    check_outputs([(path, kind)], reads=() if is_own else _files_in_use(workspace))
    return path


def save_text(workspace: Workspace, title: str, filters: str, suffix: str, text: str) -> None:
    """Ask as `ask_to_save` does, write the file and say so."""
    if path := ask_to_save(workspace, title, filters, suffix):
        files.write_text(path, text)
        workspace.notices.say(f"Wrote {path}")


def _files_in_use(workspace: Workspace) -> list[Path | str]:
    """What the project, the selected run and the Schedule page read."""
    names: list[Path | str] = [
        *files_read(workspace.project, catalogue=workspace.catalogue),
        *workspace.compiler_client.reads,
        *workspace.trace_workload.reads,
    ]
    if run := workspace.selection.run:
        names += [*files_read(run.project), *run.reads]
    return names


def _folder(workspace: Workspace) -> Path:
    known = [workspace.document.path, *map(Path, workspace.settings.recent)]
    own = (path for path in known if path and not path.is_relative_to(places.resources()))
    return next((path.parent for path in own if path.parent.is_dir()), Path.cwd())
