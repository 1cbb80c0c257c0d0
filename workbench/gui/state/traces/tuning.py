"""The open tuning database, and opening its records as traces."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from workbench.gui.state.core import CoreState
from workbench.gui.state.notices import Notice
from workbench.gui.state.traces.document import TraceDocument
from workbench.gui.state.traces.workload import TraceWorkload
from workbench.gui.state.waiting import Activity, in_thread
from workbench.model.errors import UserError
from workbench.storage import tuning_database
from workbench.storage.tuning_database import TuningDatabase, TuningRecord


class OpenDatabase(QObject):
    """The open tuning database, whose records can be opened as traces."""

    changed = Signal()

    def __init__(
        self, core: CoreState, trace_document: TraceDocument, trace_workload: TraceWorkload
    ) -> None:
        super().__init__(core)
        self._trace_document = trace_document
        self._core = core
        self._trace_workload = trace_workload
        self.database: TuningDatabase | None = None
        self._workload: int | None = None
        trace_document.replaced.connect(self._forget_workload)

    def open(self, path: Path, then: Callable[[], object]) -> None:
        def take(database: TuningDatabase) -> None:
            self.database, self._workload = database, None
            self._core.settings.remember(database.folder)
            self.changed.emit()
            then()

        reading = in_thread(lambda: tuning_database.load(path))
        self._core.background.when(reading, take, activity=Activity(f"Reading {path.name}"))

    def open_record(self, record: TuningRecord) -> None:
        """Open a record with its workload.

        A module that the user gave instead is reused for later records.
        """
        database, opened = self.database, record.open()
        assert database is not None
        name = database.folder.name
        known = record.workload == self._workload and bool(self._trace_workload.functions)
        if not known:
            self._trace_workload.clear()
        self._trace_document.reset(opened, f"record {record.line} of {name}")
        self._workload = record.workload
        if known:
            return
        if stored := database.workloads[record.workload].stored:
            origin = f"workload {record.workload} of {name}"
            self._trace_workload.from_workload(stored, origin, self._ask_for_module)
        else:
            self._ask_for_module(UserError("The database lacks the record's workload."))

    def _forget_workload(self) -> None:
        self._workload = None

    def _ask_for_module(self, error: UserError) -> None:
        offers = (("Choose the module…", self._core.actions["trace.from-file"].trigger),)
        text = f"{error} Give the module that the record was tuned for."
        self._core.notices.post("pairing", Notice(text, "warning", offers))
