"""The state of one window that every feature builds on."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QAction, QUndoGroup

from workbench.gui.state.compiler_client import CompilerClient
from workbench.gui.state.document import Document
from workbench.gui.state.file_document import FileDocument
from workbench.gui.state.notices import Notices
from workbench.gui.state.presets import PresetFollower
from workbench.gui.state.runs import RunController
from workbench.gui.state.selected_ir import SelectedIR
from workbench.gui.state.selection import Selection
from workbench.gui.state.waiting import BackgroundWork, in_thread
from workbench.model.catalogue import NO_PLUGINS, Catalogue
from workbench.model.errors import UserError
from workbench.model.project import Project
from workbench.runner.pool import WorkerPool
from workbench.runner.worker import Worker
from workbench.storage.settings import Settings

_IDLE_WORKERS_MS = 300_000
"""After so long with nothing to wait for, the pool's workers give their memory back."""


class CoreState(QObject):
    """The project, the compiler, the runs and the selection of one window.

    `reveal` asks the window to bring the panel of that title to the front, and to give it the
    focus. `closing` is the time to let go of processes and threads. `commands_stale` has the
    commands ask again whether they apply.
    """

    reveal = Signal(str)
    reveal_without_focus = Signal(str)
    open_requested = Signal(Path)
    commands_stale = Signal()
    closing = Signal()

    def __init__(
        self, parent: QObject, worker: Worker, pool: WorkerPool, settings: Settings
    ) -> None:
        super().__init__(parent)
        self.pool = pool
        self.settings = settings
        self.safe_mode = bool(os.environ.get(NO_PLUGINS))
        self.actions: dict[str, QAction] = {}
        self.notices = Notices(self)
        self.background = BackgroundWork(self, self.notices.error)
        self.document = Document(self)
        self.documents: list[FileDocument[Any]] = []
        self.histories = QUndoGroup(self)
        self.add_document(self.document)
        self.document.history.setActive()
        self.selection = Selection(self)
        self.compiler_client = CompilerClient(self.document, self.notices, self.background, worker)
        self.presets = PresetFollower(
            self.document, self.compiler_client, self.notices, self.background
        )
        self.runs = RunController(
            self.document,
            self.selection,
            self.compiler_client,
            self.presets,
            self.notices,
            self.background,
        )
        self.runs.rerun_on_edit = settings.rerun_on_edit
        self.selected_ir = SelectedIR(
            self.selection, self.compiler_client, self.runs, self.background
        )
        idle = QTimer(self, singleShot=True, interval=_IDLE_WORKERS_MS)
        idle.timeout.connect(lambda: in_thread(pool.close_idle_workers))
        self.background.changed.connect(idle.start)
        for signal in (
            self.document.state_changed,
            self.selection.span_changed,
            self.compiler_client.catalogue_changed,
            self.runs.state_changed,
            self.runs.history_changed,
            self.selected_ir.changed,
            self.background.changed,
        ):
            signal.connect(self.commands_stale)

    @property
    def project(self) -> Project:
        return self.document.project

    @property
    def catalogue(self) -> Catalogue:
        return self.compiler_client.catalogue

    @property
    def in_front(self) -> FileDocument[Any]:
        """The document that Undo and Save act on.

        A page makes its own document's history the active one.
        """
        return next((each for each in self.documents if each.history.isActive()), self.document)

    def add_document(self, document: FileDocument[Any]) -> None:
        self.documents.append(document)
        self.histories.addStack(document.history)

    def offers(self, ability: str) -> bool:
        """Whether the compiler has an ability.

        Until its catalogue has arrived, it is assumed to.
        """
        return ability in self.catalogue.abilities or not self.catalogue.passes

    def attempt(self, work: Callable[[], object]) -> bool:
        """Do what the user asked for. If it raises UserError, post that and give False."""
        try:
            work()
        except UserError as error:
            self.notices.error(error)
            return False
        return True

    def write_recovery_copies(self) -> None:
        for document in self.documents:
            document.write_recovery_copy()

    def close(self) -> None:
        self.background.close()
        self.closing.emit()
        for document in self.documents:
            document.close()
