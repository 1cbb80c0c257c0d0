"""Paints what is in view of a GraphScene, with less detail the smaller it is."""

import math

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen

from workbench.analysis.graphs.drawing import CHARACTER, LINE, Box, DrawnEdge
from workbench.gui import theme
from workbench.gui.graphs import looks
from workbench.gui.graphs.camera import Camera, Frame, Point
from workbench.gui.graphs.looks import BoxStyle
from workbench.gui.graphs.scene import GraphScene, Indexes

LEGIBLE = 0.4
"""Below this scale there is no text."""
_OUTLINED = 0.08
"""Below this one, boxes are dots and there are no edges."""
_MOST_SHAPES = 2000
"""More boxes or curves than this in view are too slow to paint one by one."""
_OVERHANG = 24
"""How far a badge may stick out of its box."""
_ROUND = ("input", "output", "buffer", "stub", "constant")
_Style = Qt.PenStyle
_Curves = list[list[list[float]]]


def paint(
    painter: QPainter, scene: GraphScene, camera: Camera, size: Point, whole: bool = False
) -> None:
    """With `whole`, everything is painted in full however long it takes, and nothing selected."""
    left, top, right, bottom = camera.sight(size)
    sight = left - _OVERHANG, top - _OVERHANG, right + _OVERHANG, bottom + _OVERHANG
    boxes = scene.boxes_in(sight)
    painter.fillRect(QRectF(0, 0, *size), theme.colour("base"))
    # The ring goes under a box's badges, but over dots, which would hide it.
    ring = None if whole else scene.current
    if ring is not None and camera.scale >= LEGIBLE:
        _paint_ring(painter, scene.frame(ring), camera)
    if not whole and (camera.scale < _OUTLINED or len(boxes) > _MOST_SHAPES):
        paint_dots(painter, scene, boxes, (camera.x, camera.y), (camera.scale,) * 2, size)
    else:
        painter.save()
        painter.scale(camera.scale, camera.scale)
        painter.translate(-camera.x, -camera.y)
        curves = scene.curves_in(sight)
        if whole or camera.scale >= LEGIBLE:
            _DetailPainter(painter, scene, ring).paint(boxes, curves, whole)
        else:
            _paint_chords(painter, scene, curves)
            _paint_outlines(painter, scene, boxes)
        painter.restore()
    if ring is not None and camera.scale < LEGIBLE:
        _paint_ring(painter, scene.frame(ring), camera)


def _paint_ring(painter: QPainter, frame: Frame, camera: Camera) -> None:
    ring = QRectF(QPointF(*camera.to_view(frame[:2])), QPointF(*camera.to_view(frame[2:])))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(theme.colour("text"), 2))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(ring.adjusted(-3, -3, 3, 3), 6, 6)


def paint_dots(
    painter: QPainter, scene: GraphScene, boxes: Indexes, corner: Point, scales: Point, size: Point
) -> None:
    """Fills the boxes' pixels in one image, so the cost of a box is that of a few array items."""
    if not len(boxes):
        return
    own = _looks(scene)[boxes]
    order = own.argsort(kind="stable")
    own, frames = own[order], scene.frames.take(boxes[order], axis=0)
    starts, lengths = [], []
    for axis in (0, 1):
        near, far = ((frames[:, k] - corner[axis]) * scales[axis] for k in (axis, axis + 2))
        start = near.clip(-1, size[axis]).astype(np.int32)
        starts.append(start)
        lengths.append(np.maximum(far.clip(-1, size[axis]).astype(np.int32) - start, 1))
    left, top = int(starts[0].min()), int(starts[1].min())
    width, height = (int((starts[k] + lengths[k]).max()) - (left, top)[k] for k in (0, 1))
    colours = np.array([looks.rim(look).rgba() for look in BoxStyle], np.uint32)[own]
    pixels = np.zeros(width * height, np.uint32)
    firsts = (starts[1] - top) * width + starts[0] - left
    rows = _spread(firsts, lengths[1], width)
    row_lengths, row_colours = lengths[0].repeat(lengths[1]), colours.repeat(lengths[1])
    pixels[_spread(rows, row_lengths, 1)] = row_colours.repeat(row_lengths)
    image = QImage(pixels.data, width, height, QImage.Format.Format_ARGB32_Premultiplied)
    painter.drawImage(left, top, image)


def _spread(firsts: NDArray[np.integer], counts: NDArray[np.integer], step: int) -> Indexes:
    """For each first, that many numbers from it on."""
    ends = counts.cumsum()
    spread: Indexes = (firsts - (ends - counts) * step).repeat(counts)
    return spread + np.arange(0, ends[-1] * step, step)


def _looks(scene: GraphScene) -> NDArray[np.uint8]:
    own = scene.looks.copy()
    own[list(scene.found)] = BoxStyle.FOUND
    return own


def _paint_chords(painter: QPainter, scene: GraphScene, curves: Indexes) -> None:
    if len(curves) <= 3 * _MOST_SHAPES:
        painter.setPen(QPen(theme.colour("muted"), 0))
        ends = scene.curves[curves][:, ::3].reshape(-1, 4)
        painter.drawLines([QLineF(*chord) for chord in ends.tolist()])


def _paint_outlines(painter: QPainter, scene: GraphScene, boxes: Indexes) -> None:
    own = _looks(scene)[boxes]
    for look in np.unique(own).tolist():
        painter.setPen(QPen(looks.rim(look), 0))
        painter.setBrush(looks.fill(look))
        frames = scene.frames[boxes[own == look]].tolist()
        painter.drawRects([QRectF(a, b, c - a, d - b) for a, b, c, d in frames])


def _path(curves: _Curves) -> QPainterPath:
    path = QPainterPath(QPointF(*curves[0][0]))
    for _, one, two, end in curves:
        path.cubicTo(*one, *two, *end)
    return path


class _DetailPainter:
    """A painter of boxes and edges one by one, in the drawing's own units."""

    def __init__(self, painter: QPainter, scene: GraphScene, current: int | None) -> None:
        self._painter, self._scene, self._current = painter, scene, current
        self._fonts = looks.font(bold=True), looks.font()
        self._colours = [(looks.rim(look), looks.fill(look)) for look in BoxStyle]

    def paint(self, boxes: Indexes, curves: Indexes, whole: bool) -> None:
        scene = self._scene
        if whole or len(curves) <= _MOST_SHAPES:
            self._painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            links = np.unique(scene.owners[curves]).tolist()
            self._groups(boxes, links)
            for link in links:
                selected = link == scene.current_link and not whole
                self._link(scene.drawing.links[link], self._curves(link), selected)
        else:
            _paint_chords(self._painter, scene, curves)
        self._painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for index in boxes.tolist():
            self._box(index, scene.drawing.boxes[index], index in scene.found and not whole)

    def _curves(self, link: int) -> _Curves:
        scene = self._scene
        curves: _Curves = scene.curves[scene.bounds[link] : scene.bounds[link + 1]].tolist()
        return curves

    def _groups(self, boxes: Indexes, links: list[int]) -> None:
        """A fused group is one shaded shape: a margin around its boxes, and bands between them."""
        painter, drawing = self._painter, self._scene.drawing
        shade = looks.group_shade()
        painter.setPen(_Style.NoPen)
        painter.setBrush(shade)
        for index in boxes.tolist():
            if drawing.boxes[index].group:
                left, top, right, bottom = self._scene.frame(index)
                rect = QRectF(left, top, right - left, bottom - top)
                painter.drawRoundedRect(rect.adjusted(-6, -6, 6, 6), 9, 9)
        band = QPen(shade, 30, _Style.SolidLine, Qt.PenCapStyle.FlatCap)
        for index in links:
            link = drawing.links[index]
            group = drawing.boxes[link.source].group
            if group and group == drawing.boxes[link.target].group:
                painter.strokePath(_path(self._curves(index)), band)

    def _link(self, link: DrawnEdge, curves: _Curves, selected: bool) -> None:
        near = self._current in (link.source, link.target)
        colour = theme.colour("error" if link.removed else "text" if near else "muted")
        access = link.relation in ("reads", "writes")
        style = _Style.DashLine if link.removed else _Style.DotLine if access else _Style.SolidLine
        width = 1.8 if near else 1.1
        if selected:
            colour, width = theme.colour("accent"), 3.5
        self._painter.strokePath(_path(curves), QPen(colour, width, style))
        if link.relation != "holds":
            self._arrow(curves[-1][::-1], colour)
        if link.both_ways:
            self._arrow(curves[0], colour)

    def _arrow(self, points: list[list[float]], colour: QColor) -> None:
        """Draw an arrowhead, with its tip at the first of a curve's points."""
        x, y = points[0]
        behind = next((p for p in points if math.dist(p, (x, y)) > 1), (x, y - 1))
        angle = math.atan2(behind[1] - y, behind[0] - x)
        head = QPainterPath(QPointF(x, y))
        for side in (-0.42, 0.42):
            head.lineTo(x + 8 * math.cos(angle + side), y + 8 * math.sin(angle + side))
        self._painter.fillPath(head, colour)

    def _box(self, index: int, box: Box, found: bool) -> None:
        painter, (left, top, right, bottom) = self._painter, self._scene.frame(index)
        rect = QRectF(left, top, right - left, bottom - top)
        rim, fill = self._colours[self._scene.looks[index]]
        dashed = box.mark == "removed" or box.kind == "stub"
        painter.setPen(QPen(rim, 1.2, _Style.DashLine if dashed else _Style.SolidLine))
        painter.setBrush(theme.colour("match") if found else fill)
        radius = 13 if box.kind in _ROUND else 4
        for depth in (6, 3, 0) if box.fold else (0,):
            painter.drawRoundedRect(rect.translated(depth, depth), radius, radius)
        baseline = rect.center().y() - len(box.lines) * LINE / 2 + 11.5
        for number, line in enumerate(box.lines):
            heading = not number and box.kind != "stub"
            painter.setFont(self._fonts[not heading])
            painter.setPen(theme.colour("text" if heading or found else "muted"))
            painter.drawText(QPointF(left + 9, baseline + number * LINE), line)
        if box.note:
            painter.setFont(self._fonts[1])
            painter.setPen(theme.colour("text" if found else "keyword"))
            painter.drawText(QPointF(right - 9 - len(box.note) * CHARACTER, baseline), box.note)
        if box.mark:
            self._badge(QRectF(left - 7, top - 7, 15, 15), looks.SIGNS[box.mark], rim)
        if share := self._scene.share(box.callee, box.lines[0]):
            tone = theme.colour("number")
            length = (rect.width() - 6) * share.part / share.calls
            painter.fillRect(QRectF(left + 3, bottom - 4, length, 3), tone)
            text = f"{share.part:.0%}" if share.part >= 0.01 else "<1%"
            if share.calls > 1:
                text += f"/{share.calls}"
            width = 15 + 7 * len(text)
            self._badge(QRectF(right + 10 - width, top - 9, width, 15), text, tone)

    def _badge(self, rect: QRectF, text: str, colour: QColor) -> None:
        self._painter.setPen(_Style.NoPen)
        self._painter.setBrush(colour)
        self._painter.drawRoundedRect(rect, 7.5, 7.5)
        self._painter.setPen(theme.colour("base"))
        self._painter.setFont(self._fonts[0])
        self._painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)
