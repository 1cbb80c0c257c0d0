"""The rows as an item model. It holds no state: a tick or a drop becomes an edit."""

from collections.abc import Sequence
from functools import partial
from typing import Any, overload

from PySide6.QtCore import (
    QAbstractItemModel,
    QMimeData,
    QModelIndex,
    QObject,
    Qt,
)

from workbench.analysis.statistics import LINES
from workbench.gui import theme
from workbench.gui.panels.pipeline.growth import LineCounts
from workbench.gui.panels.pipeline.rows import PipelineRow, build_rows
from workbench.gui.state import step_edits
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.icons import outcome_icon
from workbench.gui.widgets.table_model import ROOT, Index
from workbench.gui.widgets.text import tooltip
from workbench.model import edits, wording
from workbench.model.edits import InsertionPoint
from workbench.model.pipeline import SequentialStep
from workbench.model.pipeline_text import format_pipeline
from workbench.model.run import Run, Span
from workbench.model.unchanged import why_unchanged

_Role, _Flag = Qt.ItemDataRole, Qt.ItemFlag


class PipelineModel(QAbstractItemModel):
    """The item model of the pipeline's rows. A tick or a drop becomes an edit of the project."""

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self.root = PipelineRow("", "")
        self.growth = LineCounts(workspace, self)
        self._workspace = workspace
        # Rows index the spans of this run. The selection may have moved on before a rebuild.
        self._run: Run | None = None

    def rebuild(self) -> None:
        workspace = self._workspace
        self.beginResetModel()
        self._run = workspace.selection.run
        self.root = build_rows(workspace.project, workspace.catalogue, self._run)
        self.endResetModel()

    def catch_up(self) -> None:
        """Update the steps that the run has reached, without moving any row."""
        run = self._run
        spans = run.step_spans() if run else {}
        for row in self.root.walk():
            if row.step and (span := spans.get(row.step.uid)):
                row.span = span.index
                self.dataChanged.emit(self.index_of(row), self.index_of(row))

    def row(self, index: Index) -> PipelineRow:
        row: PipelineRow = index.internalPointer() if index.isValid() else self.root
        return row

    def index_of(self, row: PipelineRow) -> QModelIndex:
        return self.createIndex(row.position, 0, row) if row.parent else QModelIndex()

    def span_of(self, row: PipelineRow) -> Span | None:
        run = self._run
        return run.spans[row.span] if run and row.span is not None else None

    def note(self, row: PipelineRow) -> tuple[str, str]:
        """The second line of a row, and its colour. Why it will not run comes before all else."""
        verdict, span = row.verdict, self.span_of(row)
        if verdict.problem:
            return verdict.text, "error"
        if verdict.reason:
            return f"will not run: {verdict.text}", "warning"
        if span and span.reason == "instrument":
            return wording.outcome(span), "warning"
        if found := self._workspace.step_notes.on(row.key):
            return "; ".join(filter(None, [found.text, row.detail])), found.tone
        run = self._run
        if run and span and (cause := why_unchanged(run, span)):
            return cause.fact, "warning"
        return ", ".join(filter(None, [row.detail, verdict.text])), "muted"

    def figure(self, row: PipelineRow) -> str:
        span = self.span_of(row)
        if span is None or span.reason:
            return ""
        if span.outcome == "running" or span.reused:
            return "reused" if span.reused else "running"
        return wording.duration(span.seconds)

    def delta(self, row: PipelineRow) -> str:
        """The lines of IR that the row's pass added or removed; empty for none."""
        return LINES.change(0, self.growth.of(self.span_of(row)))

    def index(self, row: int, column: int, parent: Index = ROOT) -> QModelIndex:
        exists = self.hasIndex(row, column, parent)
        return self.index_of(self.row(parent).children[row]) if exists else QModelIndex()

    @overload
    def parent(self, /) -> QObject | None: ...
    @overload
    def parent(self, child: Index, /) -> QModelIndex: ...
    def parent(self, child: Index | None = None, /) -> QObject | QModelIndex | None:
        if child is None:
            return QObject.parent(self)
        return self.index_of(self.row(child).parent or self.root)

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.row(parent).children)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 1

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if not index.isValid():
            return None
        row = self.row(index)
        match role:
            case _Role.DisplayRole:
                return row.label
            case _Role.CheckStateRole if row.step:
                return Qt.CheckState.Checked if row.step.enabled else Qt.CheckState.Unchecked
            case _Role.DecorationRole if row.verdict.problem:
                return theme.icon("alert-outline", "error")
            case _Role.DecorationRole:
                return outcome_icon(self.span_of(row))
            case _Role.ForegroundRole if row.verdict.reason or not row.step:
                return theme.colour("muted")
            case _Role.ToolTipRole:
                return tooltip(self._description(row))
            case _Role.AccessibleDescriptionRole:
                return self._description(row)
        return None

    def setData(self, index: Index, value: Any, role: int = _Role.EditRole) -> bool:
        step = self.row(index).step
        if role != _Role.CheckStateRole or step is None:
            return False
        step_edits.switch(self._workspace, (step,), Qt.CheckState(value) == Qt.CheckState.Checked)
        return True

    def flags(self, index: Index) -> Qt.ItemFlag:
        if not index.isValid():
            return _Flag.ItemIsDropEnabled
        step = self.row(index).step
        flags = _Flag.ItemIsEnabled | _Flag.ItemIsSelectable
        if step:
            flags |= _Flag.ItemIsUserCheckable | _Flag.ItemIsDragEnabled
        return flags | _Flag.ItemIsDropEnabled if isinstance(step, SequentialStep) else flags

    def supportedDropActions(self) -> Qt.DropAction:
        return Qt.DropAction.CopyAction | Qt.DropAction.MoveAction

    def mimeTypes(self) -> list[str]:
        return [step_edits.STEPS_MIME, step_edits.PASSES_MIME, "text/plain"]

    def mimeData(self, indexes: Sequence[QModelIndex]) -> QMimeData:
        uids = [self.row(index).key for index in indexes]
        steps = edits.outermost(self._workspace.project.pipeline, uids)
        data = QMimeData()
        data.setData(step_edits.STEPS_MIME, "\n".join(uids).encode())
        data.setText(format_pipeline(steps, self._workspace.catalogue))
        return data

    def dropMimeData(
        self, data: QMimeData, action: Qt.DropAction, row: int, column: int, parent: Index
    ) -> bool:
        workspace, holder = self._workspace, self.row(parent)
        ahead = holder.children if row < 0 else holder.children[:row]
        place = InsertionPoint(holder.key or None, sum(child.step is not None for child in ahead))
        uids, ids = (data.data(kind).toStdString().split() for kind in self.mimeTypes()[:2])
        moved = edits.outermost(workspace.project.pipeline, uids)

        def move() -> None:
            pipeline = edits.move(workspace.project.pipeline, uids, place)
            workspace.document.edit(f"Move {step_edits.named(moved)}", pipeline=pipeline)

        if ids:
            return workspace.attempt(partial(step_edits.add_passes, workspace, ids, place))
        if moved and action == Qt.DropAction.MoveAction:
            return workspace.attempt(move)
        return workspace.attempt(partial(step_edits.paste, workspace, data.text(), place))

    def _description(self, row: PipelineRow) -> str:
        span = self.span_of(row)
        outcome = f"In this run: {wording.outcome(span)}" if span else ""
        lines = [row.step.id if row.step else row.label, self.note(row)[0], outcome]
        lines.append(self.delta(row) and f"Change in lines of IR: {self.delta(row)}")
        return "\n".join(filter(None, lines))
