"""Keeps a copy of unsaved edits of the trace, and offers those that a killed application left."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer

from workbench.gui.dialogs.unsaved import may_lose
from workbench.gui.state.notices import Notice
from workbench.gui.state.traces import PAGE
from workbench.gui.state.traces.document import TraceDocument
from workbench.gui.state.traces.playback import Playback
from workbench.gui.state.traces.subject import Subject
from workbench.gui.state.workspace import Workspace
from workbench.model.errors import UserError
from workbench.storage import owners, recovery, trace_file
from workbench.storage.recovery import RecoveryCopy, UnsavedTrace


class TraceRecovery(QObject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._document = workspace.service(TraceDocument)
        self._subject = workspace.service(Subject)
        self._playback = workspace.service(Playback)
        self._copy = RecoveryCopy()
        self._timer = QTimer(self, singleShot=True, interval=recovery.DELAY_MS)
        self._timer.timeout.connect(self._write)
        self._document.state_changed.connect(self._timer.start)
        self._playback.replayed.connect(self._timer.start)
        workspace.closing.connect(self._close)

    def offer(self) -> None:
        """The newest trace that was left, and after it the next."""
        for copy, work in recovery.orphans(UnsavedTrace)[:1]:
            offers = (
                ("Restore", partial(self._restore, copy, work)),
                ("Discard", partial(self._drop, copy)),
            )
            text = f"Pass Workbench did not close normally, and kept unsaved edits of {work.title}."
            self._workspace.notices.post("unsaved-trace", Notice(text, "info", offers))

    def _write(self) -> None:
        document, setup = self._document, self._playback.setup
        if document.history.isClean():
            self._copy.discard()
            return
        work = UnsavedTrace(
            version=recovery.VERSION,
            owner=owners.this_process(),
            trace=trace_file.encode(document.trace),
            seed=document.seed,
            title=document.title,
            path=str(document.path) if document.path else None,
            functions=setup.functions if setup else self._subject.functions,
            origin=self._subject.origin,
        )
        try:
            self._copy.store(work)
        except UserError as error:
            self._workspace.document.recovery_failed.emit(error)

    def _restore(self, copy: RecoveryCopy, work: UnsavedTrace) -> None:
        document = self._document
        opened = trace_file.decode(work.trace, str(copy.file))
        if may_lose(self._workspace, document.title, document.history, document.save):
            document.seed = work.seed
            self._subject.take(work.functions, work.origin)
            document.reset(opened, work.title, Path(work.path) if work.path else None)
            document.history.resetClean()
            self._write()
            copy.discard()
            self._workspace.reveal.emit(PAGE)
        self.offer()

    def _drop(self, copy: RecoveryCopy) -> None:
        copy.discard()
        self.offer()

    def _close(self) -> None:
        """The user has saved the trace, or chosen to lose it."""
        self._timer.blockSignals(True)
        self._copy.discard()
