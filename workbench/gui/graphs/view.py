"""The canvas: what the pointer and the keys do on a GraphScene."""

from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import (
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QToolTip, QWidget

from workbench.analysis.graphs.drawing import Drawing
from workbench.gui import theme
from workbench.gui.graphs import painting
from workbench.gui.graphs.camera import Camera, Point, centre
from workbench.gui.graphs.scene import GraphScene
from workbench.gui.widgets.text import tooltip

ZOOM_STEP = 1.25
_READING = 0.8
"""The scale at which a graph opens if it is too large to read whole."""
_SMALLEST_FIT = 0.7
_PAN_STEP = 80
_EDGE_REACH = 7
"""How many pixels a click may miss an edge by."""
_Key = Qt.Key
_DIRECTIONS = {
    _Key.Key_Left: (-1, 0),
    _Key.Key_Right: (1, 0),
    _Key.Key_Up: (0, -1),
    _Key.Key_Down: (0, 1),
}


class GraphView(QWidget):
    """A widget that shows a GraphScene, and handles the pointer and the keys.

    `picked` carries the index of a box, or None. `activated` is a double click on that box.
    `link_picked` carries the index of an edge.

    A `hint` is shown in place of the scene, which keeps the view's focus and its place.
    """

    picked = Signal(object)
    link_picked = Signal(int)
    activated = Signal()
    moved = Signal()
    restyled = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.scene = GraphScene(Drawing())
        self.camera = Camera()
        self.hint: str | None = None
        self._press: QPointF | None = None
        self._grabbed: Point | None = None
        self.setAccessibleName("Graph")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(120, 80)
        self.moved.connect(self.update)
        self.restyled.connect(self.update)

    @property
    def span(self) -> Point:
        return self.width(), self.height()

    def set_hint(self, hint: str | None) -> None:
        self.hint = hint
        self.setAccessibleDescription(hint or "")
        self.restyled.emit()

    def set_current(self, box: int | None) -> None:
        self.scene.current = box
        lines = () if box is None else self.scene.drawing.boxes[box].lines
        self.setAccessibleDescription(self.hint or ", ".join(lines))
        self.moved.emit()

    def look(self, camera: Camera) -> None:
        self.camera = camera.within(self.scene.extent, self.span)
        self.moved.emit()

    def centre_on(self, point: Point) -> None:
        self.look(self.camera.pinned(point, self._middle))

    def bring_into_view(self, box: int) -> None:
        self.look(self.camera.showing(self.scene.frame(box), self.span))

    def bring_selection_into_view(self) -> None:
        """Of an edge, the boxes at its ends if both fit. A long one is left where it is."""
        scene = self.scene
        if scene.current is not None:
            self.bring_into_view(scene.current)
        elif scene.current_link is not None:
            link = scene.drawing.links[scene.current_link]
            ends = scene.frames[[link.source, link.target]]
            left, top = ends[:, :2].min(axis=0).tolist()
            right, bottom = ends[:, 2:].max(axis=0).tolist()
            if (bottom - top) * self.camera.scale <= self.height():
                self.look(self.camera.showing((left, top, right, bottom), self.span))

    def fit(self) -> None:
        self.look(Camera.fitting(self.scene.extent, self.span))

    def start(self) -> None:
        """Show a new graph whole if it can be read so, and otherwise from where it starts."""
        self.fit()
        left, top, right, _ = self.scene.extent
        if self.camera.scale < _SMALLEST_FIT and self.scene.drawing.sideways:
            root = left, centre(self.scene.frame(0))[1]
            self.look(Camera(_SMALLEST_FIT).pinned(root, (12, self.height() / 2)))
        elif self.camera.scale < _SMALLEST_FIT:
            first = self.scene.boxes_in((left, top, right, top + self.height()))
            frames = self.scene.frames[first]
            middle = float(frames[:, 0].min() + frames[:, 2].max()) / 2
            room = (self.width() - 30) / float(frames[:, 2].max() - frames[:, 0].min())
            if room < _SMALLEST_FIT / 2:  # The middle of so wide a row may be far from any box.
                middle = centre(self.scene.frame(int(first[frames[:, 1].argmin()])))[0]
            camera = Camera(min(max(room, _SMALLEST_FIT), _READING))
            self.look(camera.pinned((middle, top), (self.width() / 2, 20)))

    def zoom(self, factor: float) -> None:
        """Around the selected box, if that is in view."""
        pixel = self.pixel_of_current() or self._middle
        self.look(self.camera.zoomed(factor, pixel))

    def pixel_of_current(self) -> Point | None:
        """Where the middle of the selected box is, if it is in view."""
        if self.scene.current is None:
            return None
        x, y = self.camera.to_view(centre(self.scene.frame(self.scene.current)))
        return (x, y) if 0 <= x <= self.width() and 0 <= y <= self.height() else None

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.hint:
                painter.fillRect(self.rect(), theme.colour("base"))
                painter.setPen(theme.colour("muted"))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(12, 12, -12, -12), flags, self.hint)
            else:
                painting.paint(painter, self.scene, self.camera, self.span)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.oldSize().isValid():
            self.look(self.camera.panned((self.width() - event.oldSize().width()) / 2, 0))

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn, keys = event.angleDelta(), event.modifiers()
        if keys & Qt.KeyboardModifier.ControlModifier:
            at = event.position()
            self.look(self.camera.zoomed(ZOOM_STEP ** (turn.y() / 120), (at.x(), at.y())))
        else:
            turn = turn.transposed() if keys & Qt.KeyboardModifier.ShiftModifier else turn
            self.look(self.camera.panned(turn.x() * _PAN_STEP / 120, turn.y() * _PAN_STEP / 120))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._press, self._grabbed = event.position(), None
        if event.button() == Qt.MouseButton.RightButton:
            self._press = None
            if (box := self._box_at(event.position())) is not None:
                self.picked.emit(box)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at, press = event.position(), self._press
        if press is None:
            return
        if not self._grabbed and (at - press).manhattanLength() >= QApplication.startDragDistance():
            self._grabbed = self.camera.to_drawing((press.x(), press.y()))
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
        if self._grabbed:
            self.look(self.camera.pinned(self._grabbed, (at.x(), at.y())))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._press is not None and not self._grabbed:
            box = self._box_at(self._press)
            if box is None and (link := self._link_at(self._press)) is not None:
                self.link_picked.emit(link)
            else:
                self.picked.emit(box)
        self._press = None
        self.unsetCursor()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._box_at(event.position()) is not None:
            self.activated.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, scene = _Key(event.key()), self.scene
        if key in (_Key.Key_PageUp, _Key.Key_PageDown):
            self.look(
                self.camera.panned(0, self.height() * (0.8 if key == _Key.Key_PageUp else -0.8))
            )
        elif key not in _DIRECTIONS or self.hint:
            event.ignore()
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.look(self.camera.panned(*(-_PAN_STEP * way for way in _DIRECTIONS[key])))
        elif scene.current is None:
            every = list(range(len(scene.frames)))
            self.picked.emit(scene.nearest(self.camera.to_drawing(self._middle), every))
        elif (box := scene.toward(scene.current, *_DIRECTIONS[key])) is not None:
            self.picked.emit(box)

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent) or event.type() != QEvent.Type.ToolTip:
            return super().event(event)
        text = ""
        if (index := self._box_at(QPointF(event.pos()))) is not None:
            box = self.scene.drawing.boxes[index]
            text = "\n".join(filter(None, [box.callee or box.lines[0], *box.lines[1:], box.note]))
        QToolTip.showText(event.globalPos(), tooltip(text), self)
        return True

    @property
    def _middle(self) -> Point:
        return self.width() / 2, self.height() / 2

    def _box_at(self, pixel: QPointF) -> int | None:
        point = self.camera.to_drawing((pixel.x(), pixel.y()))
        return None if self.hint else self.scene.box_at(point, 2 / self.camera.scale)

    def _link_at(self, pixel: QPointF) -> int | None:
        if self.hint or self.camera.scale < painting.LEGIBLE:
            return None
        point = self.camera.to_drawing((pixel.x(), pixel.y()))
        return self.scene.link_at(point, _EDGE_REACH / self.camera.scale)
