"""A typed editor for every option of the context's config."""

from typing import Any

import msgspec
from msgspec.structs import replace
from PySide6.QtWidgets import QLineEdit, QWidget

from workbench.gui.panel import Panel
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.buttons import toggle_button
from workbench.gui.widgets.form import ParameterForm
from workbench.gui.widgets.layouts import ContentOrHint, boxed, column, row, scrolling
from workbench.model import expressions
from workbench.model.catalogue import ConfigOption, Parameter
from workbench.model.errors import UserError
from workbench.model.project import Project

_WITHIN = ": "
"""Joins a structured option's key to one of its fields."""


class ConfigPanel(Panel):
    """The panel that edits the options of the PassContext's config."""

    title = "Config"
    area = "settings"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.query = QLineEdit(placeholderText="Filter", clearButtonEnabled=True)
        self.query.setAccessibleName("Filter config options")
        self.only_set = toggle_button("Set only")
        self.form = ParameterForm((), workspace.catalogue)
        self._page = scrolling(QWidget())
        self.body = ContentOrHint(self._page)
        self.setLayout(column(row(self.query, self.only_set, margin=2), self.body, spacing=0))
        self.setFocusProxy(self.query)
        self.query.textChanged.connect(self.refresh)
        self.only_set.toggled.connect(self.refresh)
        self.follow(workspace.document.changed, workspace.compiler_client.catalogue_changed)

    @classmethod
    def applies(cls, workspace: Workspace) -> bool:
        return bool(workspace.catalogue.options or not workspace.catalogue.passes)

    def refresh(self) -> None:
        options, config = self.workspace.catalogue.options, self.workspace.project.context.config
        structured = {option.key for option in options if option.fields}
        values = {
            name: repr(value)
            for key, given in config.items()
            for name, value in _flattened(key, given, key in structured).items()
        }
        parameters = {p.name: p for option in options for p in _parameters(option)}
        # A key that this compiler lacks is shown too, so that it can be cleared.
        parameters |= {name: Parameter(name) for name in values if name not in parameters}
        if list(parameters) != list(self.form.fields):
            self.form = ParameterForm(list(parameters.values()), self.workspace.catalogue)
            self.form.edited.connect(lambda *edit: self.workspace.attempt(lambda: self._set(*edit)))
            self.form.count_typing(self.workspace.document, self._project_with)
            if old := self._page.takeWidget():
                old.deleteLater()
            self._page.setWidget(boxed(column(self.form, None, margin=6)))
        self.form.set_values(values)
        word = self.query.text().strip().lower()
        shown = {
            n for n in (values if self.only_set.isChecked() else parameters) if word in n.lower()
        }
        for name, field in self.form.fields.items():
            field.setVisible(name in shown)
        self.body.set_hint(None if shown else "No option matches. Clear the filters to see all.")

    def _set(self, name: str, expression: str | None) -> None:
        context = self._project_with(name, expression).context
        self.workspace.document.edit(f"Set {name}", context=context)

    def _project_with(self, name: str, expression: str | None) -> Project:
        project = self.workspace.project
        config = dict(project.context.config)
        value = None if expression is None else _as_json(expression)
        key, _, field = name.partition(_WITHIN)
        if field:
            held = config.get(key)
            fields = (held if isinstance(held, dict) else {}) | {field: value}
            value = {k: v for k, v in fields.items() if v is not None} or None
        config = {k: v for k, v in (config | {key: value}).items() if v is not None}
        return replace(project, context=replace(project.context, config=config))


def _parameters(option: ConfigOption) -> list[Parameter]:
    fields = [replace(f, name=option.key + _WITHIN + f.name) for f in option.fields]
    return fields or [Parameter(option.key, option.kind)]


def _flattened(key: str, value: Any, structured: bool) -> dict[str, Any]:
    if structured and isinstance(value, dict):
        return {key + _WITHIN + field: given for field, given in value.items()}
    return {key: value}


def _as_json(expression: str) -> Any:
    try:
        return msgspec.json.decode(msgspec.json.encode(expressions.literal(expression)))
    except TypeError:
        raise UserError(f"A config value must be plain data, and {expression} is not.") from None
