"""Gives the graph all the room until there are details to show."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QApplication, QSplitter, QWidget

from workbench.gui.graphs.view import GraphView

_FIRST_WIDTH = 250


class DetailsSplitter(QSplitter):
    """A splitter of the graph and its details. As those come and go, the graph stays still."""

    def __init__(self, view: GraphView, body: QWidget, details: QWidget) -> None:
        super().__init__(childrenCollapsible=False)
        self._view, self._details, self._width = view, details, _FIRST_WIDTH
        self._delay = QTimer(self, singleShot=True, interval=QApplication.doubleClickInterval())
        self._delay.timeout.connect(lambda: self._arrange(shown=True))
        self.addWidget(body)
        self.addWidget(details)
        self.setStretchFactor(0, 1)
        details.hide()

    def show_details(self, shown: bool) -> None:
        if not shown:
            self._delay.stop()
        if shown != self._details.isHidden() or self._delay.isActive():
            return
        # Opening under the pointer at once would take the second click of a double click.
        pointer = self._view.mapFromGlobal(QCursor.pos())
        if shown and self._view.underMouse() and pointer.x() > self._view.width() - self._width:
            self._delay.start()
        else:
            self._arrange(shown)

    def _arrange(self, shown: bool) -> None:
        view, camera = self._view, self._view.camera
        if not shown and self._details.isVisible():
            self._width = self._details.width()
        self._details.setVisible(shown)
        self.refresh()
        width = min(self._width, self.width() // 2) if shown else 0
        self.setSizes([self.width() - width, width])
        view.look(camera)
        if shown:
            view.bring_selection_into_view()
