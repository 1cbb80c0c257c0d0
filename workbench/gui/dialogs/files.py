"""Asking for a file to open or to save."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from workbench.gui.state.workspace import Workspace
from workbench.storage import files, places


def ask_to_open(workspace: Workspace, title: str, filters: str) -> Path | None:
    name = QFileDialog.getOpenFileName(workspace.window, title, str(_folder(workspace)), filters)[0]
    return Path(name) if name else None


def ask_to_save(workspace: Workspace, title: str, filters: str, suffix: str) -> Path | None:
    """`suffix`, such as `.py`, ends the suggested name, and any name typed without one."""
    dialog = QFileDialog(workspace.window, title, str(_folder(workspace)), filters)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix.rpartition(".")[2])
    dialog.selectFile(workspace.document.title + suffix)
    chosen = dialog.selectedFiles() if dialog.exec() else None
    dialog.deleteLater()
    return Path(chosen[0]) if chosen else None


def save_text(workspace: Workspace, title: str, filters: str, suffix: str, text: str) -> None:
    """Ask as `ask_to_save` does, write the file and say so."""
    if path := ask_to_save(workspace, title, filters, suffix):
        files.write_text(path, text)
        workspace.notices.say(f"Wrote {path}")


def _folder(workspace: Workspace) -> Path:
    known = [workspace.document.path, *map(Path, workspace.settings.recent)]
    own = (path for path in known if path and not path.is_relative_to(places.resources()))
    return next((path.parent for path in own if path.parent.is_dir()), Path.cwd())
