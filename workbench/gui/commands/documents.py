"""Saving the project or the trace, and the notices about their files and recovery copies."""

from functools import partial
from typing import Any

from workbench.gui.actions import Command
from workbench.gui.dialogs import saving
from workbench.gui.state.file_document import FileDocument
from workbench.gui.state.notices import Notice
from workbench.gui.state.traces import PAGE
from workbench.gui.state.workspace import Workspace
from workbench.model.errors import UserError
from workbench.storage import places, recovery


def watch(workspace: Workspace) -> None:
    trace = workspace.trace_document
    _announce_changes(workspace, workspace.document)
    _announce_changes(workspace, trace)
    _offer_recovery(workspace, workspace.document, topic="unsaved")
    _offer_recovery(workspace, trace, topic="unsaved-trace", page=PAGE)
    if not places.is_writable(places.state()):
        text = (
            f"{places.state()} cannot be written, so settings and trust are not remembered, and "
            "unsaved work would not survive a crash. Set WORKBENCH_HOME to a writable folder."
        )
        workspace.notices.post("recovery", Notice(text, "warning"))


@Command("file.save", "&Save", ("File", 20), "Ctrl+S", "content-save-outline")
def save(workspace: Workspace) -> None:
    saving.save(workspace, workspace.in_front)


@Command("file.save-as", "Save &As…", ("File", 21), "Ctrl+Shift+S")
def save_as(workspace: Workspace) -> None:
    saving.save(workspace, workspace.in_front, ask=True)


def _announce_changes(workspace: Workspace, document: FileDocument[Any]) -> None:
    notices, topic = workspace.notices, f"{document.kind}-file"

    def conflicted() -> None:
        offers = (
            ("Reload", document.reload),
            ("Save As…", partial(saving.save, workspace, document, ask=True)),
        )
        text = (
            f"{document.path} has changed on disk, and you have unsaved changes. "
            "After a reload, Undo brings yours back."
        )
        notices.post(topic, Notice(text, "warning", offers))

    def reload_failed(error: UserError) -> None:
        text = (
            f"The {document.kind} has changed on disk but could not be reloaded, so the earlier "
            f"version is shown. {error}"
        )
        notices.post(topic, Notice(text, "warning"))

    def recovery_failed(error: UserError) -> None:
        if "recovery" not in notices.standing:
            text = f"Unsaved work would not survive a crash. {error}"
            notices.post("recovery", Notice(text, "warning"))

    document.conflicted.connect(conflicted)
    document.conflict_ended.connect(lambda: notices.withdraw(topic))
    document.reloaded.connect(lambda: notices.say(f"Reloaded {document.title} from disk."))
    document.reload_failed.connect(reload_failed)
    document.recovery_failed.connect(recovery_failed)


def _offer_recovery(
    workspace: Workspace, document: FileDocument[Any], topic: str, page: str | None = None
) -> None:
    """Offer to restore the newest recovery copy, and then the next."""
    orphans = recovery.orphans(document.unsaved_type)
    if not orphans:
        return
    copy, work = orphans[0]

    def restore() -> None:
        if saving.may_lose(workspace, document):
            document.recover(copy, work)
            if isinstance(work, recovery.UnsavedProject) and work.unfinished:
                text = f"You were also typing this, which was not complete: {work.unfinished[:200]}"
                workspace.notices.post("unfinished", Notice(text, detail=work.unfinished))
            if page:
                workspace.reveal.emit(page)
        _offer_recovery(workspace, document, topic, page)

    def discard() -> None:
        copy.discard()
        _offer_recovery(workspace, document, topic, page)

    text = f"Pass Workbench did not close normally, and kept unsaved work on {work.title}."
    offers = (("Restore", restore), ("Discard", discard))
    workspace.notices.post(topic, Notice(text, "info", offers))
