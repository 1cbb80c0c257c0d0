"""An editor for a list argument whose items the catalogue knows, such as DLight's rules."""

import ast
from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from workbench.gui.widgets.buttons import icon_button
from workbench.gui.widgets.keys import bind
from workbench.gui.widgets.layouts import column, row
from workbench.gui.widgets.text import label
from workbench.model import expressions

_Check = Qt.CheckState


class OrderedChoices(QWidget):
    """A list of expressions to tick and reorder. `edited` gives the ticked ones as one list."""

    edited = Signal(str)

    def __init__(self, name: str, choices: Sequence[str]) -> None:
        super().__init__()
        self._choices = choices
        self.list = QListWidget()
        self.list.setAccessibleName(f"Choose and order {name}")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setDragDropMode(QListWidget.DragDropMode.InternalMove)
        self.list.itemChanged.connect(self._announce)
        self.list.model().rowsMoved.connect(self._announce)
        buttons = []
        for icon, text, keys, by in (
            ("arrow-up", "Move up", "Alt+Up", -1),
            ("arrow-down", "Move down", "Alt+Down", 1),
        ):
            buttons.append(icon_button(icon, f"{text} ({keys})", partial(self._shift, by)))
            bind(self.list, keys, partial(self._shift, by))
        hint = label("Tick, and drag to reorder.", wrap=True, muted=True)
        heading = row(hint, *buttons, spacing=0)
        heading.setStretchFactor(hint, 1)
        self.setLayout(column(heading, self.list, spacing=0))

    def set_value(self, expression: str | None) -> None:
        """Rows stay in place if they show the value already, so a tick does not move its row."""
        node = expressions.parse(expression or "[]")
        is_list = isinstance(node, ast.List | ast.Tuple)
        self.setEnabled(is_list)
        ticked = list(map(ast.unparse, node.elts)) if isinstance(node, ast.List | ast.Tuple) else []
        if self.list.count() and ticked == self._ticked():
            return
        with QSignalBlocker(self.list):
            self.list.clear()
            for number, text in enumerate(
                [*ticked, *(c for c in self._choices if c not in ticked)]
            ):
                item = QListWidgetItem(text, self.list)
                item.setCheckState(_Check.Checked if number < len(ticked) else _Check.Unchecked)
        self.list.setFixedHeight(self.list.sizeHintForRow(0) * self.list.count() + 6)

    def _ticked(self) -> list[str]:
        items = map(self.list.item, range(self.list.count()))
        return [item.text() for item in items if item.checkState() == _Check.Checked]

    def _announce(self) -> None:
        self.edited.emit(f"[{', '.join(self._ticked())}]")

    def _shift(self, by: int) -> None:
        here = self.list.currentRow()
        if here >= 0 and 0 <= here + by < self.list.count():
            self.list.insertItem(here + by, self.list.takeItem(here))
            self.list.setCurrentRow(here + by)
            self._announce()
