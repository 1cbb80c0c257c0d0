"""The strip on the right edge, whose buttons open and close the docks that start closed."""

from collections.abc import Callable, Iterable
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QDragEnterEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QDockWidget,
    QStyle,
    QStyleOptionToolButton,
    QToolBar,
    QToolButton,
)

from workbench.gui import theme
from workbench.gui.state.step_edits import holds_passes


class SideBar(QToolBar):
    """A vertical tool bar with a button for each dock, which is down while the dock is in view."""

    def __init__(self, docks: Iterable[QDockWidget], toggle: Callable[[str], None]) -> None:
        super().__init__("Side panels", movable=False)
        self.setObjectName("Side panels")
        self.toggleViewAction().setVisible(False)
        self.buttons: dict[str, QToolButton] = {}
        for dock in docks:
            title = dock.windowTitle()
            button = self.buttons[title] = _VerticalButton(autoRaise=True)
            button.setAcceptDrops(True)
            button.setText(title)
            button.setToolTip(f"Show or hide {title}")
            button.setCheckable(True)
            button.clicked.connect(partial(toggle, title))
            dock.visibilityChanged.connect(button.setChecked)
            offered = dock.toggleViewAction()
            slot = self.addWidget(button)
            offered.visibleChanged.connect(lambda a=slot, b=offered: a.setVisible(b.isVisible()))


class _VerticalButton(QToolButton):
    """A tool button whose text reads from top to bottom."""

    def nextCheckState(self) -> None:
        """Do nothing on a click: the button's state follows its dock."""

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        """Dragging a pass over the button opens its dock, where the pass can then be dropped."""
        if holds_passes(event.mimeData()) and not self.isChecked():
            self.click()

    def sizeHint(self) -> QSize:
        metrics = self.fontMetrics()
        return QSize(metrics.height() + 4, metrics.horizontalAdvance(self.text()) + 22)

    def paintEvent(self, event: QPaintEvent) -> None:
        option = QStyleOptionToolButton()
        self.initStyleOption(option)
        option.text = ""
        with QPainter(self) as painter:
            self.style().drawComplexControl(
                QStyle.ComplexControl.CC_ToolButton, option, painter, self
            )
            if self.isChecked():
                painter.fillRect(0, 1, 2, self.height() - 2, theme.colour("accent"))
            painter.translate(self.width(), 0)
            painter.rotate(90)
            painter.drawText(self.rect().transposed(), Qt.AlignmentFlag.AlignCenter, self.text())
