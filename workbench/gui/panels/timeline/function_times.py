"""The table beside the timeline, which breaks one pass's time down by function."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHeaderView, QTreeView, QWidget

from workbench.api.function_times import time_by_function
from workbench.gui.state.jobs import JobRunner
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.buttons import icon_button
from workbench.gui.widgets.layouts import ContentOrHint, boxed, column, row
from workbench.gui.widgets.table_model import Index, TableModel
from workbench.gui.widgets.text import label, tooltip
from workbench.model import wording
from workbench.model.errors import UserError
from workbench.model.run import Run, Span
from workbench.protocol.function_times import FunctionTime, FunctionTimes

_Role, _Align = Qt.ItemDataRole, Qt.AlignmentFlag


class FunctionTimesModel(TableModel):
    """The table model of a pass's time on each function."""

    headings = ("Function", "Time", "Share")

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.functions: tuple[FunctionTime, ...] = ()
        self.seconds = 0.0

    def show_times(self, functions: tuple[FunctionTime, ...]) -> None:
        self.beginResetModel()
        self.functions = functions
        self.seconds = sum(function.seconds or 0 for function in functions)
        self.endResetModel()

    def count(self) -> int:
        return len(self.functions)

    def data(self, index: Index, role: int = 0) -> object:
        function = self.functions[index.row()]
        if role == _Role.TextAlignmentRole and index.column():
            return _Align.AlignRight | _Align.AlignVCenter
        if role == _Role.ToolTipRole:
            return tooltip(f"{function.name}\n{function.obstacle}".strip())
        if role != _Role.DisplayRole:
            return None
        if function.seconds is None:
            return (function.name, "not timed", "")[index.column()]
        share = f"{function.seconds / (self.seconds or 1):.1%}"
        return (function.name, wording.duration(function.seconds), share)[index.column()]


class FunctionTimesPane(QWidget):
    """The pane that times a pass on each function, on request. It closes with the pass's run."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._runner = JobRunner(workspace)
        self._span: Span | None = None
        self.model = FunctionTimesModel(self)
        self.heading = label(bold=True, elide=True)
        self.summary = label(muted=True, wrap=True)
        self.table = self._table()
        self.summary.setAlignment(_Align.AlignTop)
        results = row(self.table, self.summary)
        results.setStretchFactor(self.table, 3)
        results.setStretchFactor(self.summary, 2)
        self.body = ContentOrHint(boxed(results))
        self.body.hint.setMargin(2)
        top = row(self.heading, icon_button("close", "Close the times by function", self.dismiss))
        top.setStretchFactor(self.heading, 1)
        layout = column(top, self.body, spacing=0)
        layout.setContentsMargins(2, 0, 0, 0)
        self.setLayout(layout)
        self.setMinimumSize(360, 60)
        self.hide()
        workspace.selection.run_changed.connect(self.dismiss)

    def start(self, run: Run, span: Span) -> None:
        self._span = span
        self.heading.setText(f"{span.label} by function")
        self.model.show_times(())
        self.body.set_hint(f"Running {span.label} on each function alone…")
        self.show()
        try:
            if run.file is None:
                self._workspace.compiler_client.require_trust()
        except UserError as error:
            self._fail(error)
            return
        self._runner.start(
            text=f"Timing {span.label} by function",
            work=lambda jobs: time_by_function(jobs, run, span),
            done=self._show_times,
            failed=self._fail,
        )

    def dismiss(self) -> None:
        self._runner.drop()
        self.hide()

    def _table(self) -> QTreeView:
        table = QTreeView(rootIsDecorated=False, uniformRowHeights=True, headerHidden=True)
        table.setAccessibleName("Time by function")
        table.setFrameShape(QFrame.Shape.NoFrame)
        table.setAlternatingRowColors(True)
        table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        table.setModel(self.model)
        table.header().setStretchLastSection(False)
        table.header().setDefaultSectionSize(table.fontMetrics().horizontalAdvance("9" * 8))
        table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        table.clicked.connect(self._open_function)
        table.activated.connect(self._open_function)
        return table

    def _show_times(self, times: FunctionTimes) -> None:
        self.model.show_times(times.functions)
        parts, whole = wording.duration(self.model.seconds), wording.duration(times.whole)
        text = f"{parts} for the functions one by one, {whole} for the whole module."
        if untimed := sum(function.seconds is None for function in times.functions):
            text += f" {untimed:,} not timed: hover to see why."
        if times.estimates:
            text += " These are estimates: it is a module pass."
        self.summary.setText(text)
        self.body.set_hint(None)

    def _fail(self, error: UserError) -> None:
        self.body.set_hint(str(error)[:400])

    def _open_function(self, index: Index) -> None:
        if self._span:
            name = self.model.functions[index.row()].name
            self._workspace.selection.go_to(self._span.index, name, line=None)
