"""The Schedule page: a trace, the IR at each of its steps, its times, and tuning databases."""

from PySide6.QtGui import QHideEvent, QShowEvent

from workbench.gui.panel import Panel
from workbench.gui.state.traces import PAGE
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.layouts import column
from workbench.model.traces import ABILITY


class SchedulePanel(Panel):
    """The Schedule page, which constructs its content when it is first shown."""

    title = PAGE
    area = "page"

    def __init__(self, workspace: Workspace) -> None:
        from workbench.gui.panels.schedule.page import SchedulePage

        super().__init__(workspace)
        self.page = SchedulePage(workspace)
        self.setLayout(column(self.page))

    @classmethod
    def applies(cls, workspace: Workspace) -> bool:
        return workspace.offers(ABILITY)

    def showEvent(self, event: QShowEvent) -> None:
        self.workspace.trace_document.history.setActive()

    def hideEvent(self, event: QHideEvent) -> None:
        self.workspace.document.history.setActive()
