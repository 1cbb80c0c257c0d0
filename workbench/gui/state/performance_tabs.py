"""How commands bring a tab of the Performance page to the front."""

from PySide6.QtCore import QObject, Signal

from workbench.gui.state.core import CoreState

PAGE = "Performance"
PROFILE_TAB = "Profile"
TUNE_TAB = "Tune"
ABLATION_TAB = "Time without each pass"


class PerformanceTabs(QObject):
    """The requests to show a tab of the Performance page, by its title."""

    requested = Signal(str)

    def __init__(self, core: CoreState) -> None:
        super().__init__(core)
        self._core = core

    def reveal(self, title: str) -> None:
        self._core.reveal.emit(PAGE)
        self.requested.emit(title)
