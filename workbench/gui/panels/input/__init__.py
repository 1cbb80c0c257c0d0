"""The Input page: the source editor, and the Builder."""

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QTabWidget

from workbench.gui.panel import Panel
from workbench.gui.state.input_edits import PAGE
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.layouts import column
from workbench.model.builder.blueprint import COMPOSING


class InputPanel(Panel):
    """The Input page, with the source editor and the Builder."""

    title = PAGE
    area = "page"

    def __init__(self, workspace: Workspace) -> None:
        # Imported here, to keep the window's start short.
        from workbench.gui.panels.input.builder import BuilderTab
        from workbench.gui.panels.input.source import SourceTab

        super().__init__(workspace)
        self.source = SourceTab(workspace)
        self.builder = BuilderTab(workspace)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.addTab(self.source, "Source")
        self.tabs.addTab(self.builder, "Builder")
        self.setLayout(column(self.tabs))
        self._was_built: bool | None = None
        self.follow(workspace.document.changed, workspace.compiler_client.catalogue_changed)

    def refresh(self) -> None:
        source = self.workspace.project.input
        self.tabs.setTabVisible(1, COMPOSING in self.workspace.catalogue.abilities)
        if (is_built := bool(source and source.blueprint)) != self._was_built:
            self._was_built = is_built
            self.tabs.setCurrentWidget(self.builder if is_built else self.source)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.workspace.compiler_client.quiet = True
        self.workspace.notices.withdraw("input-notes")
        if self.workspace.compiler_client.load_error:
            self.workspace.notices.withdraw("input")

    def hideEvent(self, event: QHideEvent) -> None:
        self.workspace.compiler_client.quiet = False
