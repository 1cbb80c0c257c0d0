"""Saving the project or the trace, with the questions that come with it."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from workbench.gui.dialogs.files import ask_to_save
from workbench.gui.state.file_document import ChangedOnDisk, FileDocument
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.main_window import main_window

_Button = QMessageBox.StandardButton
_Role = QMessageBox.ButtonRole


def save(workspace: Workspace, document: FileDocument[Any], ask: bool = False) -> None:
    """With `ask`, or with no file yet, the user picks one."""
    path = None if ask else document.path
    if path and not document.modified and document.changed_on_disk:
        document.reload()
    elif path := path or _ask_for_file(workspace, document):
        try:
            _write(workspace, document, path)
        except ChangedOnDisk as conflict:
            _resolve(workspace, document, path, conflict)


def may_lose(workspace: Workspace, document: FileDocument[Any]) -> bool:
    """Whether the work is saved now, or the user has chosen to lose it."""
    document.finish_typing()
    if document.modified:
        box = _question(workspace, "Unsaved changes", f"Save the changes to {document.title}?")
        box.setStandardButtons(_Button.Save | _Button.Discard | _Button.Cancel)
        box.setDefaultButton(_Button.Save)
        answer = box.exec()
        box.deleteLater()
        if answer != _Button.Save:
            return answer == _Button.Discard
        workspace.attempt(lambda: save(workspace, document))
    return not document.modified


def _ask_for_file(workspace: Workspace, document: FileDocument[Any]) -> Path | None:
    return ask_to_save(
        workspace,
        title=f"Save {document.kind}",
        filters=f"{document.kind.capitalize()}s (*.{document.suffix.rpartition('.')[2]})",
        suffix=document.suffix,
        kind=document.kind,
        own_file=document.path,
        name=document.title if document.title.endswith(document.suffix) else None,
    )


def _write(
    workspace: Workspace, document: FileDocument[Any], path: Path, overwrite: bool = False
) -> None:
    document.save(path, overwrite)
    workspace.settings.remember(path)
    workspace.notices.withdraw("error")
    workspace.notices.say(f"Saved {path}")


def _resolve(
    workspace: Workspace, document: FileDocument[Any], path: Path, conflict: ChangedOnDisk
) -> None:
    box = _question(workspace, "Changed on disk", str(conflict))
    box.setInformativeText(
        "Save As keeps both versions. Overwrite loses the one on disk. "
        "Reload takes the one on disk, and Undo brings yours back."
    )
    save_as = box.addButton("Save As…", _Role.AcceptRole)
    overwrite = box.addButton("Overwrite", _Role.DestructiveRole)
    reload = box.addButton("Reload", _Role.ActionRole)
    box.addButton(_Button.Cancel)
    box.setDefaultButton(save_as)
    box.exec()
    clicked = box.clickedButton()
    box.deleteLater()
    if clicked is save_as:
        save(workspace, document, ask=True)
    elif clicked is overwrite:
        _write(workspace, document, path, overwrite=True)
    elif clicked is reload:
        document.reload()


def _question(workspace: Workspace, title: str, text: str) -> QMessageBox:
    box = QMessageBox(QMessageBox.Icon.Question, title, "", parent=main_window(workspace))
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    return box
