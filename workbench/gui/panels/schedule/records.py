"""A workload's records as a table. There may be many thousands, and none is parsed to be listed."""

import math
from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QObject, Qt

from workbench.gui.widgets.table_model import Index, TableModel
from workbench.model import wording
from workbench.storage.tuning_database import TuningRecord


class RecordModel(TableModel):
    """The table model of a workload's tuning records."""

    headings = ("Record", "Mean time", "Over best", "Runs", "Target")

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.records: Sequence[TuningRecord] = ()

    def show_records(self, records: Sequence[TuningRecord]) -> None:
        """Show the records, which are already sorted by time."""
        self.beginResetModel()
        self.records = records
        self.endResetModel()

    def count(self) -> int:
        return len(self.records)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if not index.isValid() or role != Qt.ItemDataRole.DisplayRole:
            return None
        record, best = self.records[index.row()], self.records[0].seconds
        ran = record.seconds < math.inf
        time = wording.duration(record.seconds) if ran else "failed" if record.runs else "not run"
        ratio = f"{record.seconds / best:.3g}×" if ran and best else ""
        return (str(record.line), time, ratio, str(record.runs), record.target[:40])[index.column()]
