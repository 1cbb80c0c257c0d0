"""The base class of panels. `frame.contents` lists the panels."""

from typing import ClassVar, Literal

from PySide6.QtCore import SignalInstance
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from workbench.gui.state.workspace import Workspace

Area = Literal["pipeline", "library", "view", "details", "settings", "bottom", "page"]
"""The upper and lower left; the tabs in the centre; the upper and lower right; the bottom; or a
whole page beside the pipeline's."""


class Panel(QWidget):
    """The base class of panels. Each is constructed when it is first shown."""

    title: ClassVar[str]
    area: ClassVar[Area]
    layout_key: ClassVar[str | None] = None
    """The name that saved layouts know its dock by, if that is not the title."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self._stale = True

    @classmethod
    def applies(cls, workspace: Workspace) -> bool:
        """Whether to offer the panel at all, given what the compiler can do."""
        return True

    def follow(self, *signals: SignalInstance) -> None:
        """Call `refresh` on these signals.

        A hidden panel is refreshed once, when it is shown again.
        """
        for signal in signals:
            signal.connect(self._invalidate)

    def refresh(self) -> None:
        """Show the workspace as it is now."""

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self._stale:
            self._invalidate()

    def _invalidate(self, *_: object) -> None:
        self._stale = not self.isVisible()
        if not self._stale:
            self.refresh()
