"""The form of any schedule primitive, generated from its signature. Its values are Python."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QWidget,
)

from workbench.gui.widgets.layouts import boxed, column, row, scrolling
from workbench.gui.widgets.text import label, tooltip
from workbench.model.catalogue import Parameter
from workbench.model.errors import UserError
from workbench.model.traces import spelling
from workbench.model.traces.replay import Primitive, ReplayStep

_TYPES = {"loop": "LoopRV", "block": "SBlockRV"}
_Button = QDialogButtonBox.StandardButton


class PrimitiveDialog(QDialog):
    """The dialog for the arguments of a schedule primitive.

    `submitted` gives the primitive and its arguments. Answer it with `settle`.
    """

    submitted = Signal(str, object)

    def __init__(
        self, parent: QWidget, primitives: Sequence[Primitive], step: ReplayStep | None
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Schedule primitive")
        self._primitives = {primitive.name: primitive for primitive in primitives}
        self._nodes = [node for node in step.nodes if node.reference] if step else []
        self._waiting = False
        self.fields: dict[str, QComboBox | QLineEdit] = {}
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search.setAccessibleName("Search the primitives")
        self.names = QListWidget()
        self.names.setAccessibleName("Primitives")
        self.names.addItems(list(self._primitives))
        self._page = scrolling(QWidget())
        self.problem = label(wrap=True, error=True)
        self.buttons = QDialogButtonBox(_Button.Ok | _Button.Cancel)
        chooser = boxed(column(self.search, self.names))
        chooser.setFixedWidth(210)
        details = column(self._page, self.problem, self.buttons)
        self.setLayout(row(chooser, details, margin=10, spacing=10))
        self.resize(800, 460)
        self.search.textChanged.connect(self._filter)
        self.names.currentTextChanged.connect(lambda name: self._show(name, {}))
        self.buttons.accepted.connect(self._submit)
        self.buttons.rejected.connect(self.reject)
        self.finished.connect(self._dispose)

    def start_from(self, name: str, arguments: Mapping[str, str]) -> None:
        self.names.setCurrentRow(list(self._primitives).index(name))
        self._show(name, arguments)
        open_fields = [field for key, field in self.fields.items() if key not in arguments]
        [*open_fields, *self.fields.values(), self.search][0 if arguments else -1].setFocus()

    def values(self) -> dict[str, str]:
        """The values of the fields. An empty field takes its default."""
        return {name: text for name, field in self.fields.items() if (text := _value(field))}

    def settle(self, error: UserError | None) -> None:
        self._waiting = False
        self.buttons.setEnabled(True)
        self.problem.setText(str(error or "")[:1200])
        if error is None:
            self.accept()
        elif not self.isVisible():
            self._dispose()

    def _submit(self) -> None:
        self._waiting = True
        self.buttons.setEnabled(False)
        self.submitted.emit(self.names.currentItem().text(), self.values())

    def _dispose(self) -> None:
        if not self._waiting:
            self.deleteLater()

    def _filter(self, text: str) -> None:
        wanted = [text.strip().lower().replace(" ", "_") in name for name in self._primitives]
        for number, shown in enumerate(wanted):
            self.names.item(number).setHidden(not shown)
        if any(wanted):
            self.names.setCurrentRow(wanted.index(True))

    def _show(self, name: str, arguments: Mapping[str, str]) -> None:
        primitive, form = self._primitives[name], QFormLayout()
        self.fields = {p.name: self._field(p, arguments.get(p.name)) for p in primitive.parameters}
        for parameter in primitive.parameters:
            field = self.fields[parameter.name]
            field.setAccessibleName(parameter.name)
            field.setToolTip(tooltip(f"{parameter.annotation}\n{parameter.doc}".strip()))
            form.addRow(label(parameter.name), field)
        page = boxed(
            column(
                label(name, bold=True),
                form,
                label(primitive.doc, wrap=True, muted=True),
                None,
                spacing=8,
            )
        )
        self._page.setWidget(page)
        self.problem.clear()
        order = [self.names, *self.fields.values(), self.buttons.button(_Button.Ok)]
        for earlier, later in pairwise(order):
            self.setTabOrder(earlier, later)

    def _field(self, parameter: Parameter, value: str | None) -> QComboBox | QLineEdit:
        offers = self._offers(parameter)
        value = value or (parameter.example if parameter.required else None)
        if parameter.variadic or not offers:
            loops = [node.reference for node in self._nodes if node.kind == "loop"]
            start = f"[{', '.join(loops[:2])}]" if parameter.variadic else ""
            line = QLineEdit(placeholderText=parameter.default or parameter.annotation)
            line.setMaxLength(1_000_000)
            line.setText(value or start)
            return line
        combo = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        for text, shown in offers.items():
            combo.addItem(shown, text)
        value = value or parameter.default or next(iter(offers))
        combo.setCurrentIndex(combo.findData(value))
        combo.setEditText(offers.get(value, value))
        return combo

    def _offers(self, parameter: Parameter) -> dict[str, str]:
        """Python for each value worth offering, with how to show it."""
        if parameter.kind == "bool":
            return {"True": "True", "False": "False"}
        if parameter.name == "name":
            blocks = (spelling.literal(n.name) for n in self._nodes if n.kind == "block")
            return {name: name for name in blocks}
        single = "" if parameter.annotation.startswith("list") else parameter.annotation
        fitting = [node for node in self._nodes if _TYPES[node.kind] in single]
        # The root block comes first in the tree, and is seldom the one that is meant.
        fitting.sort(key=lambda node: node.depth == 0)
        named = {
            node.reference: f"{node.reference}   # {node.kind} {node.name}" for node in fitting
        }
        return named | {choice: choice for choice in parameter.choices}


def _value(field: QComboBox | QLineEdit) -> str:
    if isinstance(field, QLineEdit):
        return field.text().strip()
    text = field.currentText().strip()
    return str(field.itemData(field.findText(text)) or text)
