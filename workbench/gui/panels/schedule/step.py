"""The Step tab: what the selected instruction did to the TIR, the loop tree, and the variables."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QWidget

from workbench.gui.diffs.view import DiffView
from workbench.gui.panels.schedule.loop_tree import LoopTree
from workbench.gui.state.traces.replay_controller import START
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.layouts import ContentOrHint, boxed, column
from workbench.gui.widgets.text import label
from workbench.gui.widgets.text_table import TextTable
from workbench.model.traces.replay import GONE


class StepTab(QWidget):
    """The tab that shows what the selected instruction did to the TIR."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._document = workspace.trace_document
        self._replay_controller = workspace.replay_controller
        self.caption = label(muted=True, wrap=True)
        self.caption.setMargin(4)
        self.diff = DiffView(workspace)
        # A function is short, and most instructions that define a variable change none of it.
        self.diff.whole.click()
        self.tree = LoopTree(workspace)
        self.variables = TextTable("Variables", ("Variable", "Stands for"))
        below = QSplitter(Qt.Orientation.Horizontal)
        below.addWidget(self.tree)
        below.addWidget(self.variables)
        below.setSizes([6800, 3200])
        parts = QSplitter(Qt.Orientation.Vertical)
        parts.addWidget(self.diff)
        parts.addWidget(below)
        parts.setSizes([5500, 4500])
        layout = column(self.caption, parts, spacing=0)
        layout.setStretchFactor(parts, 1)
        self.body = ContentOrHint(boxed(layout))
        self.setLayout(column(self.body))
        self.variables.currentItemChanged.connect(
            lambda item: self.tree.reveal(item.text(0)) if item else None
        )
        self._replay_controller.stepped.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        replay_controller, step = self._replay_controller, self._replay_controller.step
        if step is None or replay_controller.setup is None:
            self.body.set_hint(replay_controller.hint or "Replaying the trace…")
            return
        self.body.set_hint(None)
        self.caption.setText(self._caption(step.before != step.after))
        self.diff.show_functions(
            step.before, step.after, ", ".join(replay_controller.setup.functions)
        )
        if step.before != step.after:
            self.diff.table.step(True)
        instruction = (
            None
            if replay_controller.shown == START
            else self._document.trace[replay_controller.shown]
        )
        own = {*instruction.outputs, *instruction.uses()} if instruction else set()
        self.tree.show_nodes(step.nodes, own)
        listed = sorted(step.variables.items(), key=lambda v: (v[0] not in own, v[1] == GONE))
        for item in self.variables.fill(listed)[: len(own & step.variables.keys())]:
            font = item.font(0)
            font.setBold(True)
            item.setFont(0, font)

    def _caption(self, changed: bool) -> str:
        index, shown = self._replay_controller.index, self._replay_controller.shown
        skipped = f"Instruction {index} was not applied. " if index != shown else ""
        if shown == START:
            advice = "" if self._document.trace else " Right-click a loop to begin."
            return f"{skipped}The function before any instruction.{advice}"
        return f"{skipped}After instruction {shown}{'' if changed else ', which changes no IR'}."
