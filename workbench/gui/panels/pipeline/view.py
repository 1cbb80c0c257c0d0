"""The tree of steps: how a row is drawn, and where a drop lands."""

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QDragEnterEvent, QPainter, QPalette
from PySide6.QtWidgets import QFrame, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTreeView

from workbench.gui import theme
from workbench.gui.panels.pipeline.model import PipelineModel
from workbench.gui.widgets.picking import PickingTreeView
from workbench.gui.widgets.table_model import Index

_PADDING = 2


class PipelineView(PickingTreeView):
    """The tree view of the pipeline's steps."""

    def __init__(self, model: PipelineModel) -> None:
        super().__init__()
        self.setModel(model)
        self.setItemDelegate(StepDelegate(model))
        self.setAccessibleName("Pipeline")
        self.setHeaderHidden(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setIndentation(13)
        self.setIconSize(QSize(14, 14))
        self.setVerticalScrollMode(QTreeView.ScrollMode.ScrollPerPixel)
        self.setSelectionMode(QTreeView.SelectionMode.ExtendedSelection)
        self.setDragDropMode(QTreeView.DragDropMode.DragDrop)
        self.setDefaultDropAction(Qt.DropAction.MoveAction)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        # A file has a text form too, but it is the window's to open.
        if event.mimeData().hasUrls():
            event.ignore()
        else:
            super().dragEnterEvent(event)


class StepDelegate(QStyledItemDelegate):
    """The delegate that draws a step: its name, its change in lines, its time and any note."""

    def __init__(self, model: PipelineModel) -> None:
        super().__init__(model)
        self._model = model

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        lines = 2 if self._model.note(self._model.row(index))[0] else 1
        return QSize(80, lines * option.fontMetrics.height() + 2 * _PADDING + 1)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row = self._model.row(index)
        option = QStyleOptionViewItem(option)
        self.initStyleOption(option, index)
        style, metrics = option.widget.style(), option.fontMetrics
        room = style.subElementRect(QStyle.SubElement.SE_ItemViewItemText, option, option.widget)
        option.text = ""
        option.palette = theme.with_visible_boxes(option.palette)
        style.drawControl(QStyle.ControlElement.CE_ItemViewItem, option, painter, option.widget)

        def write(text: str, place: QRect, alignment: Qt.AlignmentFlag) -> None:
            fitted = metrics.elidedText(text[:300], Qt.TextElideMode.ElideRight, place.width())
            painter.drawText(place, alignment | Qt.TextFlag.TextSingleLine, fitted)

        line = QRect(
            room.left() + 1, option.rect.top() + _PADDING, room.width() - 4, metrics.height()
        )
        figure, (note, tone) = self._model.figure(row), self._model.note(row)
        painter.save()
        painter.setPen(option.palette.color(QPalette.ColorRole.Text))
        delta, times = self._model.delta(row), metrics.horizontalAdvance("0.00 ms  ")
        gap = metrics.horizontalAdvance(f"{delta or figure} ") + (times if delta else 0)
        write(row.label, line.adjusted(0, 0, -gap, 0), Qt.AlignmentFlag.AlignLeft)
        painter.setPen(theme.colour("muted"))
        write(figure, line, Qt.AlignmentFlag.AlignRight)
        write(delta, line.adjusted(0, 0, -times, 0), Qt.AlignmentFlag.AlignRight)
        painter.setPen(theme.colour(tone))
        write(note, line.translated(0, metrics.height()), Qt.AlignmentFlag.AlignLeft)
        painter.restore()
