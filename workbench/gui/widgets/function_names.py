"""Lists of functions that shorten a name to its distinctive part when there is too little room."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QComboBox,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionComboBox,
    QStyleOptionViewItem,
    QStylePainter,
)

from workbench.analysis.reading.names import shortened
from workbench.gui.widgets.table_model import Index
from workbench.gui.widgets.text import tooltip

_MARGIN = 8
"""Pixels that a style puts around an item's text."""


def elided_name(name: str, others: Iterable[str], metrics: QFontMetrics, width: int) -> str:
    text = shortened(name, others, lambda text: metrics.horizontalAdvance(text) <= width)
    return metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, width)


def _label(index: Index, metrics: QFontMetrics, width: int) -> str:
    """An item's text if it fits; otherwise only its name, shortened as far as need be."""
    if metrics.horizontalAdvance(text := str(index.data() or "")) <= width:
        return text
    rows = range(index.model().rowCount(index.parent()))
    siblings = (_name(index.sibling(row, index.column())) for row in rows)
    return elided_name(_name(index), siblings, metrics, width)


def _name(index: Index) -> str:
    return str(index.data(Qt.ItemDataRole.UserRole) or index.data() or "")


class FunctionNameDelegate(QStyledItemDelegate):
    """A delegate for a column of function names, which it tells apart from their siblings.

    An item's text may go on after the name, if the name is its user data.
    """

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        item = QStyleOptionViewItem(option)
        self.initStyleOption(item, index)
        style, view = item.widget.style(), item.widget
        room = style.subElementRect(QStyle.SubElement.SE_ItemViewItemText, item, view).width()
        item.text = _label(index, item.fontMetrics, room - _MARGIN)
        style.drawControl(QStyle.ControlElement.CE_ItemViewItem, item, painter, view)


class FunctionComboBox(QComboBox):
    """A combo box of functions, with items as a FunctionNameDelegate takes them."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Function")
        self.setItemDelegate(FunctionNameDelegate(self))
        self.view().setIconSize(self.iconSize())
        self.currentTextChanged.connect(lambda text: self.setToolTip(tooltip(text)))

    @property
    def label(self) -> str:
        """What the closed box shows of the current item."""
        option = self._option()
        control, field = QStyle.ComplexControl.CC_ComboBox, QStyle.SubControl.SC_ComboBoxEditField
        room = self.style().subControlRect(control, option, field, self).width() - _MARGIN
        if not option.currentIcon.isNull():
            room -= self.iconSize().width()
        return _label(self.model().index(self.currentIndex(), 0), self.fontMetrics(), room)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.currentIndex() < 0:
            super().paintEvent(event)
            return
        option = self._option()
        option.currentText = self.label
        painter = QStylePainter(self)
        with painter:
            painter.setPen(self.palette().text().color())
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)

    def _option(self) -> QStyleOptionComboBox:
        option = QStyleOptionComboBox()
        self.initStyleOption(option)
        return option
