"""The Performance page: how fast the built model runs, and what would make it faster."""

from PySide6.QtWidgets import QTabWidget

from workbench.gui.panel import Panel
from workbench.gui.panels.performance.ablation_tab import AblationTab
from workbench.gui.panels.performance.profile_tab import ProfileTab
from workbench.gui.panels.performance.tune_tab import TuneTab
from workbench.gui.state.performance_tabs import PAGE
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.layouts import column
from workbench.gui.widgets.tabs import underline_current_tab
from workbench.model.diagnosis import EVALUATION

TABS: tuple[type[Panel], ...] = (ProfileTab, TuneTab, AblationTab)
"""Each is shown under its `title`, where it `applies`."""


class PerformancePanel(Panel):
    """The Performance page, with a tab for each of `TABS`."""

    title = PAGE
    area = "page"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._by_title = {kind.title: kind(workspace) for kind in TABS}
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.tabBar().setAccessibleName("Part of the Performance page")
        underline_current_tab(self.tabs.tabBar())
        for title, tab in self._by_title.items():
            self.tabs.addTab(tab, title)
        self.setLayout(column(self.tabs))
        workspace.performance_tabs.requested.connect(self.show_tab)
        self.follow(workspace.compiler_client.catalogue_changed)

    @classmethod
    def applies(cls, workspace: Workspace) -> bool:
        """A saved profile is shown without a compiler."""
        return workspace.offers(EVALUATION)

    def refresh(self) -> None:
        for index, tab in enumerate(self._by_title.values()):
            self.tabs.setTabVisible(index, tab.applies(self.workspace))

    def show_tab(self, title: str) -> Panel:
        self.tabs.setCurrentWidget(self._by_title[title])
        return self._by_title[title]
