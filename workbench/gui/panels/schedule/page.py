"""Puts the parts of the page together."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

from workbench.gui.panels.schedule.bar import TraceBar
from workbench.gui.panels.schedule.database import DatabaseTab
from workbench.gui.panels.schedule.details import InstructionDetails
from workbench.gui.panels.schedule.instructions import InstructionView
from workbench.gui.panels.schedule.measure import MeasureTab
from workbench.gui.panels.schedule.step import StepTab
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.buttons import action_button
from workbench.gui.widgets.layouts import boxed, column, row

_TOOLS = ("append", "insert", "edit", "remove", "pop", "prune", "resample-all")


class SchedulePage(QWidget):
    """The content of the Schedule page."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.bar = TraceBar(workspace)
        self.instructions = InstructionView(workspace)
        self.details = InstructionDetails(workspace)
        self.step = StepTab(workspace)
        self.measure = MeasureTab(workspace)
        self.database = DatabaseTab(workspace)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.addTab(self.step, "Step")
        self.tabs.addTab(self.measure, "Measure")
        self.tabs.addTab(self.database, "Database")

        actions = workspace.actions
        tools = [action_button(actions[f"instructions.{name}"]) for name in _TOOLS]
        buttons = row(*tools, None, action_button(actions["trace.copy"]), margin=2, spacing=0)
        listing = column(buttons, self.instructions, self.details, spacing=0)
        listing.setStretchFactor(self.instructions, 1)
        halves = QSplitter(Qt.Orientation.Horizontal, childrenCollapsible=False)
        halves.addWidget(boxed(listing))
        halves.addWidget(self.tabs)
        halves.setSizes([4400, 5600])
        layout = column(self.bar, halves, spacing=0)
        layout.setStretchFactor(halves, 1)
        self.setLayout(layout)

        tuning = workspace.open_database
        tuning.changed.connect(lambda: self.tabs.setCurrentWidget(self.database))
        workspace.trace_document.replaced.connect(self._show_trace)
        if tuning.database:
            self.tabs.setCurrentWidget(self.database)
        else:
            self._show_trace()

    def _show_trace(self) -> None:
        self.tabs.setCurrentWidget(self.step)
        self.instructions.setFocus()
