"""The two tables of figures: one pass in detail, and every step in brief."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QFrame, QHeaderView, QTreeWidget, QTreeWidgetItem

from workbench.analysis import statistics
from workbench.analysis.statistics import Metric, Statistics
from workbench.gui.widgets.function_names import FunctionNameDelegate
from workbench.gui.widgets.icons import outcome_icon
from workbench.gui.widgets.text import tooltip
from workbench.model.run import Span

_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_SPAN = Qt.ItemDataRole.UserRole
_MAX_PARTS = 500

_DETAILED: dict[Metric, Callable[[Statistics], dict[str, int]] | None] = {
    statistics.FUNCTIONS: None,
    statistics.KERNELS: None,
    statistics.KERNEL_CALLS: None,
    statistics.CONSTANTS: None,
    statistics.PLANNED: None,
    statistics.SCRATCH: None,
    statistics.LINES: None,
    statistics.STATEMENTS: lambda figures: figures.statements,
    statistics.CALLS: lambda figures: figures.calls,
    statistics.OPS: lambda figures: figures.ops,
}
"""Each figure, and the parts that it unfolds into."""
_BRIEF = (
    statistics.OPS,
    statistics.FUNCTIONS,
    statistics.KERNELS,
    statistics.CONSTANTS,
    statistics.PLANNED,
)


class _Table(QTreeWidget):
    """The base class of the two statistics tables."""

    def __init__(self, name: str, headings: Sequence[str]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setUniformRowHeights(True)
        self.setAlternatingRowColors(True)
        self.setHeaderItem(_item(headings))
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)


class ChangeTable(_Table):
    """The table of figures before and after one pass. Expanded rows stay so from pass to pass."""

    def __init__(self) -> None:
        super().__init__("Statistics of the pass", ("", "Before", "After", "Change"))
        self.header().setMinimumSectionSize(self.fontMetrics().horizontalAdvance("9" * 11))
        self.setItemDelegateForColumn(0, FunctionNameDelegate(self))
        self._unfolded = {statistics.OPS.title: True}
        self.itemExpanded.connect(self._note_fold)
        self.itemCollapsed.connect(self._note_fold)

    def show_change(
        self, labels: Sequence[str], before: Statistics, after: Statistics | None = None
    ) -> None:
        """A pass that failed has nothing `after`."""
        scrolled = self.verticalScrollBar().value()
        self.clear()
        for column, text in enumerate(labels, 1):
            self.headerItem().setToolTip(column, tooltip(text))
        for metric, parts in _DETAILED.items():
            result = metric.of(after) if after else None
            item = _change(metric.title, metric, metric.of(before), result)
            item.setText(1, metric.cell(before))
            item.setText(2, metric.cell(after))
            item.setToolTip(0, tooltip(metric.meaning))
            self.addTopLevelItem(item)
            item.setHidden(not metric.applies(before))
            if parts and not before.unread and not (after and after.unread):
                item.addChildren(_parts(metric, parts(before), parts(after) if after else None))
                item.setExpanded(self._unfolded.get(metric.title, False))
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scrolled)

    def _note_fold(self, item: QTreeWidgetItem) -> None:
        self._unfolded[item.text(0)] = item.isExpanded()


class StepTable(_Table):
    """The table of figures after every step.

    `picked` carries the index of a span, or None for the input.
    """

    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__("Statistics of all steps", ("After", *(m.title for m in _BRIEF)))
        self.setRootIsDecorated(False)
        for column, metric in enumerate(_BRIEF, 1):
            self.headerItem().setToolTip(column, tooltip(metric.meaning))
        self._rows: dict[int | None, QTreeWidgetItem] = {}
        self.itemSelectionChanged.connect(self._pick)

    def show_steps(self, spans: Sequence[Span], figures: dict[int, Statistics]) -> None:
        """`figures` are by snapshot."""
        for column, metric in enumerate(_BRIEF, 1):
            self.setColumnHidden(column, not metric.applies(figures[0]))
        self._rows = {None: _step("input", figures[0], figures[0])}
        for span in spans:
            title = "    " * span.depth + span.label
            item = _step(title, figures[span.before], figures[span.after or 0])
            item.setIcon(0, outcome_icon(span))
            item.setToolTip(0, tooltip(span.label))
            item.setData(0, _SPAN, span.index)
            self._rows[span.index] = item
        with QSignalBlocker(self):
            self.clear()
            self.addTopLevelItems(list(self._rows.values()))

    def show_selected(self, span: Span | None) -> None:
        with QSignalBlocker(self):
            if item := self._rows.get(span.index if span else None):
                self.setCurrentItem(item)
            else:
                self.clearSelection()

    def _pick(self) -> None:
        for item in self.selectedItems():
            self.picked.emit(item.data(0, _SPAN))


def _item(cells: Sequence[str]) -> QTreeWidgetItem:
    item = QTreeWidgetItem(list(cells))
    for column in range(1, len(cells)):
        item.setTextAlignment(column, _RIGHT)
    return item


def _change(title: str, metric: Metric, before: int | None, after: int | None) -> QTreeWidgetItem:
    item = _item((title, metric.text(before), metric.text(after), metric.change(before, after)))
    _embolden(item, 3)
    return item


def _parts(
    metric: Metric, before: dict[str, int], after: dict[str, int] | None
) -> list[QTreeWidgetItem]:
    """Those that changed most come first, then the commonest."""
    counts = [
        (name, before.get(name, 0), None if after is None else after.get(name, 0))
        for name in before | (after or {})
    ]
    counts.sort(key=lambda c: (0 if c[2] is None else -abs(c[2] - c[1]), -c[1], c[0]))
    items = [_change(name, metric, old, new) for name, old, new in counts[:_MAX_PARTS]]
    if rest := len(counts) - len(items):
        items.append(_item([f"and {rest:,} more"]))
    return items


def _step(title: str, before: Statistics, after: Statistics) -> QTreeWidgetItem:
    item = _item([title, *(metric.cell(after) for metric in _BRIEF)])
    for column, metric in enumerate(_BRIEF, 1):
        if change := metric.change(metric.of(before), metric.of(after)):
            item.setText(column, f"({change}) {item.text(column)}")
        if metric.of(before) != metric.of(after) or metric.cell(before) != metric.cell(after):
            _embolden(item, column)
    return item


def _embolden(item: QTreeWidgetItem, column: int) -> None:
    font = item.font(column)
    font.setBold(True)
    item.setFont(column, font)
