"""Asks for the shapes of a model's inputs."""

import re
from collections.abc import Mapping, Sequence

from PySide6.QtCore import QRegularExpression
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from workbench.gui.widgets.layouts import boxed, column, row, scrolling
from workbench.gui.widgets.text import label
from workbench.model.ir import ANY_RANK, ModelInput

Shapes = dict[str, tuple[int, ...]]


class ShapesDialog(QDialog):
    """The dialog that asks for the shapes of a model's inputs.

    Typing one input's sizes fills in the others that were declared alike and not yet typed.
    """

    def __init__(
        self, parent: QWidget, inputs: Sequence[ModelInput], shapes: Mapping[str, Sequence[int]]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Input shapes")
        self._inputs = [found for found in inputs if found.shape]
        self.fields: dict[str, QLineEdit] = {}
        form = QFormLayout()
        for found in self._inputs:
            field = self.fields[found.name] = QLineEdit(
                ", ".join(map(str, shapes.get(found.name, ())))
            )
            field.setAccessibleName(f"Shape of {found.name}")
            field.setPlaceholderText(", ".join(map(str, found.shape)))
            field.setMinimumWidth(240)
            more = "0,63" if found.shape == ANY_RANK else len(found.shape) - 1
            sizes = rf"\s*(\d{{1,9}}(([,x×]\s*|\s+)\d{{1,9}}){{{more}}})?\s*"
            field.setValidator(QRegularExpressionValidator(QRegularExpression(sizes), field))
            field.textEdited.connect(lambda text, found=found: self._share(found, text))
            form.addRow(label(found.name), row(field, label(found.dtype, muted=True)))
        self.buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        lead = "Give each input's sizes, such as 1, 32. Leave one empty to keep it as declared."
        parts = (label(lead, wrap=True), scrolling(boxed(form)), self.buttons)
        self.setLayout(column(*parts, margin=10, spacing=8))
        self.resize(520, min(130 + 32 * len(self.fields), 560))

    def shapes(self) -> Shapes:
        typed = {name: re.findall(r"\d+", field.text()) for name, field in self.fields.items()}
        return {name: tuple(map(int, sizes)) for name, sizes in typed.items() if sizes}

    def _share(self, edited: ModelInput, text: str) -> None:
        for other in self._inputs:
            field = self.fields[other.name]
            if other is not edited and other.shape == edited.shape and not field.isModified():
                field.setText(text)
        complete = all(field.hasAcceptableInput() for field in self.fields.values())
        self.buttons.button(QDialogButtonBox.StandardButton.Ok).setEnabled(complete)
