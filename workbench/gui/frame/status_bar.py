"""The status bar: the latest message on the left, and the work in progress on the right."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QStatusBar

from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.buttons import icon_button
from workbench.gui.widgets.layouts import boxed, row
from workbench.gui.widgets.text import label

_TICK_MS = 100


class StatusBar(QStatusBar):
    """The status bar, with the last message and the activities under way.

    An activity shows from the first tick after it starts, so quick ones do not flicker.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._background = workspace.background
        self.message = label(elide=True)
        self._text = label(muted=True)
        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedSize(110, 10)
        self._stop = icon_button("close", "Stop this", self._stop_shown)
        self._stop.setFixedHeight(18)
        self._busy = boxed(row(self._text, self._bar, self._stop))
        self.addWidget(self.message, 1)
        self.addPermanentWidget(self._busy)
        self.setMinimumHeight(self.sizeHint().height())
        self._busy.hide()
        self._ticks = QTimer(self, interval=_TICK_MS)
        self._ticks.timeout.connect(self._tick)
        self._ticks.start()
        workspace.background.changed.connect(self._wake)
        workspace.notices.said.connect(self.message.setText)
        workspace.document.replaced.connect(self.message.clear)

    def _wake(self) -> None:
        if not self._ticks.isActive():
            self._ticks.start()

    def _tick(self) -> None:
        activities = self._background.activities
        self._busy.setVisible(bool(activities))
        if not activities:
            self._ticks.stop()
            return
        shown = activities[0]
        self._text.setText(shown.text[:90])
        self._bar.setRange(0, shown.total)
        self._bar.setValue(shown.done)
        self._stop.setVisible(shown.stop is not None)

    def _stop_shown(self) -> None:
        for activity in self._background.activities[:1]:
            if activity.stop:
                activity.stop()
