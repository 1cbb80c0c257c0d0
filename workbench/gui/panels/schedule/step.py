"""The Step tab: what the selected instruction did to the TIR, the loop tree, and the variables."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QWidget

from workbench.gui.diffs.view import DiffView
from workbench.gui.panels.schedule.loop_tree import LoopTree
from workbench.gui.state.traces.document import TraceDocument
from workbench.gui.state.traces.playback import START, Playback
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.layouts import OrHint, boxed, column
from workbench.gui.widgets.text import label
from workbench.gui.widgets.text_table import TextTable
from workbench.model.traces.replay import GONE


class StepTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._document = workspace.service(TraceDocument)
        self._playback = workspace.service(Playback)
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
        self.body = OrHint(boxed(layout))
        self.setLayout(column(self.body))
        self.variables.currentItemChanged.connect(
            lambda item: self.tree.reveal(item.text(0)) if item else None
        )
        self._playback.stepped.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        playback, step = self._playback, self._playback.step
        if step is None or playback.setup is None:
            self.body.set_hint(playback.hint or "Replaying the trace…")
            return
        self.body.set_hint(None)
        self.caption.setText(self._caption(step.before != step.after))
        self.diff.show_functions(step.before, step.after, ", ".join(playback.setup.functions))
        if step.before != step.after:
            self.diff.table.step(True)
        instruction = None if playback.shown == START else self._document.trace[playback.shown]
        own = {*instruction.outputs, *instruction.uses()} if instruction else set()
        self.tree.show_nodes(step.nodes, own)
        listed = sorted(step.variables.items(), key=lambda v: (v[0] not in own, v[1] == GONE))
        for item in self.variables.fill(listed)[: len(own & step.variables.keys())]:
            font = item.font(0)
            font.setBold(True)
            item.setFont(0, font)

    def _caption(self, changed: bool) -> str:
        index, shown = self._playback.index, self._playback.shown
        skipped = f"Instruction {index} was not applied. " * (index != shown)
        if shown == START:
            advice = " Right-click a loop to begin." * (not self._document.trace)
            return f"{skipped}The function before any instruction.{advice}"
        return f"{skipped}After instruction {shown}{'' if changed else ', which changes no IR'}."
