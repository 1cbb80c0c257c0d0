"""Lists of functions that, short of room, keep the part of a name that tells it apart."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics, QPaintEvent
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

_MARGIN = 12
"""Pixels that a style puts around an item's icon and text."""


def elided_name(name: str, others: Iterable[str], metrics: QFontMetrics, width: int) -> str:
    text = shortened(name, others, lambda text: metrics.horizontalAdvance(text) <= width)
    return metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, width)


class FunctionComboBox(QComboBox):
    """A combo box of functions. An item's text may go on after the name that is its data."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Function")
        self.setItemDelegate(_FunctionItemDelegate(self))
        self.currentTextChanged.connect(lambda text: self.setToolTip(tooltip(text)))

    def label(self, index: int, width: int) -> str:
        """An item's text if it fits; otherwise only its name, shortened as far as need be."""
        if not self.itemIcon(index).isNull():
            width -= self.iconSize().width()
        metrics, text = self.fontMetrics(), self.itemText(index)
        if metrics.horizontalAdvance(text) <= width:
            return text
        return elided_name(self._name(index), map(self._name, range(self.count())), metrics, width)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.currentIndex() < 0:
            super().paintEvent(event)
            return
        option = QStyleOptionComboBox()
        self.initStyleOption(option)
        control = QStyle.ComplexControl.CC_ComboBox
        field = QStyle.SubControl.SC_ComboBoxEditField
        room = self.style().subControlRect(control, option, field, self).width()
        option.currentText = self.label(self.currentIndex(), room - _MARGIN // 2)
        painter = QStylePainter(self)
        with painter:
            painter.setPen(self.palette().text().color())
            painter.drawComplexControl(control, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)

    def _name(self, index: int) -> str:
        return str(self.itemData(index) or self.itemText(index))


class _FunctionItemDelegate(QStyledItemDelegate):
    """The delegate of a FunctionComboBox's list."""

    def __init__(self, box: FunctionComboBox) -> None:
        super().__init__(box)
        self._box = box

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        option.decorationSize = self._box.iconSize()
        if self._box.view().isVisible():
            option.text = self._box.label(
                index.row(), self._box.view().viewport().width() - _MARGIN
            )
