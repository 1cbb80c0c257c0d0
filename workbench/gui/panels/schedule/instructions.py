"""The list of instructions, in Python form and with their decisions."""

from typing import Any

from msgspec import UNSET
from msgspec.structs import replace
from PySide6.QtCore import (
    QItemSelection,
    QItemSelectionModel,
    QSignalBlocker,
    Qt,
)
from PySide6.QtWidgets import QFrame, QHeaderView, QTreeView

from workbench.gui import theme
from workbench.gui.state.traces.replay_controller import START
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.picking import PickingTreeView
from workbench.gui.widgets.table_model import Index, TableModel
from workbench.gui.widgets.text import tooltip
from workbench.model.traces import checks, kinds, spelling
from workbench.model.traces.trace import Instruction, postproc_start

_Role = Qt.ItemDataRole
_MAX_SHOWN = 400


class InstructionModel(TableModel):
    """The table model of a trace's instructions.

    The first row is the unscheduled function, so an instruction's row is its index plus one.
    """

    headings = ("#", "Instruction", "Decision")

    def __init__(self, workspace: Workspace, parent: QTreeView) -> None:
        super().__init__(parent)
        self._document = workspace.trace_document
        self._replay_controller = workspace.replay_controller
        self.refresh()

    def refresh(self) -> None:
        self.beginResetModel()
        self._trace, self._replay = self._document.trace, self._replay_controller.replay
        self._applied = self._replay_controller.applied if self._replay else len(self._trace)
        self._postproc = postproc_start(self._trace)
        self._fault = self._replay.fault if self._replay else checks.first_fault(self._trace)
        self.endResetModel()

    def count(self) -> int:
        return len(self._trace) + 1

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        step, column = index.row() - 1, index.column()
        if not index.isValid():
            return None
        if role == _Role.DisplayRole:
            return self._cell(step, column)[:_MAX_SHOWN]
        if role == _Role.FontRole and column:
            return theme.code_font()
        if role == _Role.ForegroundRole and (step == START or step >= self._applied):
            return theme.colour("error" if self._failed(step) else "muted")
        if role == _Role.BackgroundRole and step >= self._postproc:
            return theme.colour("info-fill" if step == self._postproc else "stripe")
        if role == _Role.DecorationRole and column == 0:
            return theme.icon(*self._mark(step)[:2])
        if role in (_Role.ToolTipRole, _Role.AccessibleDescriptionRole) and step != START:
            text = f"{spelling.line(self._trace[step])}\n{self._mark(step)[2]}".strip()
            return tooltip(text) if role == _Role.ToolTipRole else text
        return None

    def _failed(self, step: int) -> bool:
        return self._fault is not None and step == self._fault.step

    def _cell(self, step: int, column: int) -> str:
        if step == START:
            return ("", "# the function, unscheduled", "")[column]
        if column == 0:
            return str(step)
        if column == 2:
            return self._decision(step, self._trace[step])
        remark = "  # post-processing starts here" if step == self._postproc else ""
        return spelling.line(replace(self._trace[step], decision=UNSET), brief=True) + remark

    def _decision(self, step: int, instruction: Instruction) -> str:
        taken = self._replay.decisions if self._replay else {}
        if step not in taken:
            unset = "open" if kinds.samples(instruction.kind) else ""
            return spelling.literal(instruction.decision) if instruction.decided else unset
        text = spelling.literal(taken[step])
        if instruction.kind == kinds.CATEGORICAL:
            text += f" → {instruction.attrs[0][taken[step]]}"
        return text if instruction.decided else f"~{text}"

    def _mark(self, step: int) -> tuple[str, str, str]:
        """An icon, its tone, and the same in words."""
        replay = self._replay
        if self._fault and self._failed(step):
            return "close-circle", "error", self._fault.message
        if replay and step in replay.notes:
            return "alert", "warning", replay.notes[step]
        if replay and step in replay.changed:
            return "delta", "accent", "It changes the IR."
        if replay and step >= self._applied:
            return "minus", "muted", "It was not applied."
        return "circle-small", "muted", ""


class InstructionView(PickingTreeView):
    """The list of a trace's instructions, in Python form and with their decisions."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._replay_controller = workspace.replay_controller
        self.rows = InstructionModel(workspace, self)
        self.setModel(self.rows)
        self.setAccessibleName("Instructions")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setAllColumnsShowFocus(True)
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        header = self.header()
        header.setStretchLastSection(False)
        digit = self.fontMetrics().horizontalAdvance("0")
        header.resizeSection(0, 28 + 4 * digit)
        header.resizeSection(2, 15 * digit)
        header.setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        actions = workspace.actions
        self.addActions([a for name, a in actions.items() if name.startswith("instructions.")])
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.doubleClicked.connect(lambda: actions["instructions.edit"].trigger())
        self.picked.connect(self._publish)
        workspace.trace_document.changed.connect(self._refresh)
        self._replay_controller.replayed.connect(self._refresh)
        self._replay_controller.selected.connect(self._follow)
        # The details below may have grown over the selected row.
        self._replay_controller.stepped.connect(lambda: self.scrollTo(self.currentIndex()))
        self._follow()

    def currentChanged(self, current: Index, previous: Index) -> None:
        """The cursor can move while the selection stays, and the page follows the cursor."""
        super().currentChanged(current, previous)
        self.picked.emit()

    def _refresh(self) -> None:
        top = self.verticalScrollBar().value()
        with QSignalBlocker(self):
            self.rows.refresh()
        self.doItemsLayout()
        self.verticalScrollBar().setValue(top)
        self._follow()

    def _selected(self) -> tuple[int, ...]:
        rows = (index.row() for index in self.selectionModel().selectedRows())
        return tuple(sorted(row - 1 for row in rows if row))

    def _publish(self) -> None:
        if self.currentIndex().isValid():
            self._replay_controller.select(self.currentIndex().row() - 1, self._selected())

    def _follow(self) -> None:
        shown = self.currentIndex().row() - 1, self._selected()
        if shown == (self._replay_controller.index, self._replay_controller.rows):
            return
        replay_controller, flag, chosen = (
            self._replay_controller,
            QItemSelectionModel.SelectionFlag,
            QItemSelection(),
        )
        for step in replay_controller.rows or (replay_controller.index,):
            chosen.select(self.rows.index(step + 1, 0), self.rows.index(step + 1, 2))
        with QSignalBlocker(self):
            self.selectionModel().setCurrentIndex(
                self.rows.index(replay_controller.index + 1, 0), flag.NoUpdate
            )
            self.selectionModel().select(chosen, flag.ClearAndSelect)
        self.scrollTo(self.currentIndex())
