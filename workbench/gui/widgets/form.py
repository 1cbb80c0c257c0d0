"""A form generated from parameters. Its values are expressions, as in pipeline text."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QCompleter, QFileDialog, QLineEdit, QWidget

from workbench.gui import theme
from workbench.gui.widgets.layouts import column, row
from workbench.gui.widgets.text import label, menu_text, tooltip
from workbench.model import expressions
from workbench.model.catalogue import Catalogue, Parameter
from workbench.model.errors import UserError
from workbench.model.pipeline_text import checked_argument

_EXPECTED = {"int": "a whole number", "float": "a number"}
_SHORT_NAME = 20
"""A longer name stands above its editor, where it can wrap."""


class ParameterForm(QWidget):
    """A form that is generated from parameters.

    `edited` gives a name, and its expression or None for the default. Bad text is not sent.
    """

    edited = Signal(str, object)

    def __init__(self, parameters: Sequence[Parameter], catalogue: Catalogue) -> None:
        super().__init__()
        self.fields = {p.name: ParameterField(p, catalogue) for p in parameters}
        for name, field in self.fields.items():
            field.edited.connect(lambda value, name=name: self.edited.emit(name, value))
        self.setLayout(column(*self.fields.values(), spacing=6))

    def set_values(self, values: Mapping[str, str]) -> None:
        for name, field in self.fields.items():
            field.set_value(values.get(name))


class ParameterField(QWidget):
    """The editor of one parameter."""

    edited = Signal(object)

    def __init__(self, parameter: Parameter, catalogue: Catalogue) -> None:
        super().__init__()
        self.parameter = parameter
        self.value: str | None = None
        self._catalogue = catalogue
        self.problem = label(wrap=True, error=True)
        self.editor = self._editor()
        self.editor.setAccessibleName(parameter.name)
        self.setFocusProxy(self.editor)
        self.setToolTip(tooltip("\n".join(filter(None, [parameter.annotation, parameter.doc]))))
        if isinstance(self.editor, QCheckBox) and len(parameter.name) <= _SHORT_NAME:
            self.editor.setText(menu_text(parameter.name))
            self.setLayout(column(self.editor, self.problem))
        elif parameter.kind in ("expression", "path") or len(parameter.name) > _SHORT_NAME:
            name = label(re.sub(r"(?<=[._])", "\N{ZERO WIDTH SPACE}", parameter.name), wrap=True)
            self.setLayout(column(name, self.editor, self.problem, spacing=2))
        else:
            name = label(parameter.name)
            name.setMinimumWidth(84)
            self.setLayout(column(row(name, self.editor), self.problem, spacing=2))
        self._show()

    def set_value(self, value: str | None) -> None:
        """Text that is being typed stays, unless the value really changed."""
        if value != self.value:
            self.value = value
            self._show()

    def _editor(self) -> QCheckBox | QComboBox | QLineEdit:
        parameter = self.parameter
        if parameter.kind == "bool" and parameter.default in ("True", "False"):
            box = QCheckBox()
            box.clicked.connect(lambda checked: self._commit(repr(checked)))
            return box
        if choices := ("True", "False") if parameter.kind == "bool" else parameter.choices:
            combo = QComboBox()
            if parameter.default not in choices:
                combo.addItem("(choose)" if parameter.required else "(default)", None)
            for choice in choices:
                combo.addItem(choice.strip("'"), choice)
            combo.activated.connect(lambda: self._commit(combo.currentData()))
            return combo
        line = QLineEdit()
        line.setMaxLength(expressions.MAX_TEXT)
        fallback = "required" if parameter.required else "default"
        shown = self._as_typed(parameter.default) or fallback
        typed = parameter.kind == "expression" and parameter.annotation
        line.setPlaceholderText(f"{shown}   ({parameter.annotation})" if typed else shown)
        line.editingFinished.connect(lambda: self._typed(line))
        if parameter.kind == "expression":
            completer = QCompleter(list(self._catalogue.values), line)
            completer.setFilterMode(Qt.MatchFlag.MatchContains)
            completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
            line.setCompleter(completer)
        if parameter.kind == "path":
            browse = line.addAction(
                theme.icon("folder-open-outline"), line.ActionPosition.TrailingPosition
            )
            browse.setToolTip("Browse")
            browse.triggered.connect(self._browse)
        return line

    def _show(self) -> None:
        self.problem.hide()
        shown = self.parameter.default if self.value is None else self.value
        if isinstance(self.editor, QCheckBox):
            self.editor.setChecked(shown not in ("False", "0", "None"))
        elif isinstance(self.editor, QComboBox):
            self.editor.setCurrentIndex(max(self.editor.findData(shown), 0))
        else:
            self.editor.setText(self._as_typed(self.value))
            self.editor.setCursorPosition(0)

    def _as_typed(self, expression: str | None) -> str:
        """Strings and paths are typed without their quotes."""
        value = expressions.literal(expression) if expression else ""
        textual = self.parameter.kind in ("str", "path") or not expression
        return value if textual and isinstance(value, str) else str(expression)

    def _typed(self, line: QLineEdit) -> None:
        text, kind = line.text(), self.parameter.kind
        if text == self._as_typed(self.value):
            self.problem.hide()
        elif not text.strip():
            self._commit(None)
        elif kind == "path":
            self._commit(repr(str(Path(text).expanduser().absolute())))
        else:
            self._commit(repr(text) if kind == "str" else text)

    def _browse(self) -> None:
        name = self.parameter.name
        if "dir" in name or name == "database":
            chosen = QFileDialog.getExistingDirectory(self, name)
        else:
            chosen = QFileDialog.getOpenFileName(self, name)[0]
        if chosen:
            self._commit(repr(chosen))

    def _commit(self, text: str | None) -> None:
        parameter = self.parameter
        try:
            value = None if text is None else checked_argument(parameter, text, self._catalogue)
        except UserError as error:
            expected = _EXPECTED.get(parameter.kind)
            self.problem.setText(f"{parameter.name} takes {expected}." if expected else str(error))
            self.problem.show()
            return
        value = None if value == parameter.default else value
        changed, self.value = value != self.value, value
        self._show()
        if changed:
            self.edited.emit(value)
