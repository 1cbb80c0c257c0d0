"""A strip that shows the whole graph, stretched to fill it, and the part that is in view."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QResizeEvent
from PySide6.QtWidgets import QWidget

from workbench.gui import theme
from workbench.gui.graphs.camera import Point, centre
from workbench.gui.graphs.painting import paint_dots
from workbench.gui.graphs.view import GraphView

_WIDTH = 44
_MARGIN = 4
_LARGEST = 0.12
"""A small graph is not stretched beyond this scale."""


class GraphOverview(QWidget):
    """A strip that shows the whole graph, and the part of it that is in view.

    Pressing or dragging in it moves the view.
    """

    def __init__(self, view: GraphView) -> None:
        super().__init__()
        self._view = view
        self._picture: QPixmap | None = None
        self.setFixedWidth(_WIDTH)
        self.setAccessibleName("Overview of the graph")
        view.moved.connect(self.update)
        view.restyled.connect(self._forget)

    def paintEvent(self, event: QPaintEvent) -> None:
        view, (corner, scales) = self._view, self._mapping()
        if self._picture is None or view.hint:
            self._picture = QPixmap(self.size())
            self._picture.fill(theme.colour("stripe"))
            every = np.arange(0 if view.hint else len(view.scene.frames))
            with QPainter(self._picture) as painter:
                painter.setOpacity(0.7)
                paint_dots(painter, view.scene, every, corner, scales, (_WIDTH, self.height()))

        def place(point: Point) -> QPointF:
            return QPointF((point[0] - corner[0]) * scales[0], (point[1] - corner[1]) * scales[1])

        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            if view.hint:
                return
            sight = view.camera.sight(view.span)
            seen = QRectF(place(sight[:2]), place(sight[2:])).adjusted(-1, -1, 1, 1)
            painter.setPen(QPen(theme.colour("accent"), 1))
            painter.drawRect(seen.intersected(QRectF(self.rect().adjusted(0, 0, -1, -1))))
            if view.scene.current is not None:
                painter.setPen(theme.colour("base"))
                painter.setBrush(theme.colour("text"))
                painter.drawEllipse(place(centre(view.scene.frame(view.scene.current))), 3.5, 3.5)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        (corner, scales), at = self._mapping(), event.position()
        self._view.centre_on((corner[0] + at.x() / scales[0], corner[1] + at.y() / scales[1]))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._forget()

    def changeEvent(self, event: QEvent) -> None:
        self._forget()

    def _forget(self) -> None:
        self._picture = None
        self.update()

    def _mapping(self) -> tuple[Point, Point]:
        """The point of the drawing at the top left, and the scale across and down."""
        extent = self._view.scene.extent
        across, down = (
            min(max(room - 2 * _MARGIN, 1) / max(extent[k + 2] - extent[k], 1), _LARGEST)
            for k, room in enumerate((_WIDTH, self.height()))
        )
        x, y = centre(extent)
        return (x - _WIDTH / 2 / across, y - self.height() / 2 / down), (across, down)
