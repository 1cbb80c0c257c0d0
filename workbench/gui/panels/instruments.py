"""The context's instruments: which, in what order, and with what settings."""

from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QMenu

from workbench.gui import theme
from workbench.gui.panel import Panel
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.buttons import icon_button, menu_button
from workbench.gui.widgets.form import ParameterForm
from workbench.gui.widgets.keys import bind
from workbench.gui.widgets.layouts import ContentOrHint, boxed, column, row, scrolling
from workbench.gui.widgets.text import label, menu_text, tooltip
from workbench.model.catalogue import CatalogueEntry
from workbench.model.pipeline import Call, with_argument
from workbench.model.pipeline_text import format_arguments, missing_arguments, new_call
from workbench.model.project import Project


class InstrumentsPanel(Panel):
    """The panel that edits the context's instruments, their order and their settings."""

    title = "Instruments"
    area = "settings"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.menu = QMenu(self, toolTipsVisible=True)
        self.menu.aboutToShow.connect(self._offer)
        self.attach = menu_button(theme.icon("plus"), "Attach")
        self.attach.setMenu(self.menu)
        self.list = QListWidget()
        self.list.setAccessibleName("Instruments")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.currentRowChanged.connect(self._show_current)
        self.list.itemChanged.connect(self._switch)
        self._buttons = []
        for icon, name, keys, slot in (
            ("arrow-up", "Move up", "Alt+Up", partial(self._shift, -1)),
            ("arrow-down", "Move down", "Alt+Down", partial(self._shift, 1)),
            ("delete-outline", "Detach", "Delete", self._detach),
        ):
            self._buttons.append(icon_button(icon, f"{name} ({keys})", slot))
            bind(self.list, keys, slot)
        self.doc = label(wrap=True, muted=True)
        self.form = ParameterForm((), workspace.catalogue)
        self._form_of: object = None
        self._slot = column(self.form)
        content = column(self.list, self._slot, self.doc, None, margin=4, spacing=6)
        self.body = ContentOrHint(scrolling(boxed(content)))
        self.setLayout(
            column(row(self.attach, None, *self._buttons, spacing=0), self.body, spacing=0)
        )
        self.setFocusProxy(self.attach)
        self.follow(workspace.document.changed, workspace.compiler_client.catalogue_changed)

    @property
    def _calls(self) -> list[Call]:
        return list(self.workspace.project.instruments)

    def refresh(self) -> None:
        calls, current = self._calls, self.list.currentRow()
        with QSignalBlocker(self.list):
            while self.list.count() > len(calls):
                self.list.takeItem(len(calls))
            for position, call in enumerate(calls):
                self._describe(call, self.list.item(position) or QListWidgetItem(self.list))
            self.list.setCurrentRow(min(max(current, 0), len(calls) - 1))
        self.list.setFixedHeight(max(self.list.sizeHintForRow(0), 0) * len(calls) + 6)
        hint = "Timing is always on. Attach an instrument to track memory, check the IR and more."
        self.body.set_hint(None if calls else hint)
        for button in self._buttons:
            button.setEnabled(bool(calls))
        self._show_current()

    def _describe(self, call: Call, item: QListWidgetItem) -> None:
        entry = self.workspace.catalogue.entry(call.id)
        missing = missing_arguments(call, entry) if entry else []
        detail = (
            f"needs {', '.join(missing)}" if missing else ", ".join(format_arguments(call, entry))
        )
        item.setText(f"{call.label} ({detail})" if detail else call.label)
        item.setCheckState(Qt.CheckState.Checked if call.enabled else Qt.CheckState.Unchecked)

    def _show_current(self) -> None:
        if self.list.currentRow() < 0:
            return
        call, catalogue = self._calls[self.list.currentRow()], self.workspace.catalogue
        entry = catalogue.entry(call.id)
        if (call.uid, entry) != self._form_of:
            self._form_of = (call.uid, entry)
            self.form.hide()
            self.form.deleteLater()
            self.form = ParameterForm(entry.parameters if entry else (), catalogue)
            self.form.edited.connect(partial(self._set, call.uid))
            self.form.count_typing(self.workspace.document, partial(self._project_with, call.uid))
            self._slot.addWidget(self.form)
        self.form.set_values(call.arguments)
        self.doc.setText(entry.summary if entry else f"{call.id} is not in the catalogue.")

    def _offer(self) -> None:
        self.menu.clear()
        for entry in self.workspace.catalogue.instruments:
            action = self.menu.addAction(menu_text(entry.label), partial(self._attach, entry))
            action.setToolTip(tooltip(entry.unavailable or entry.summary))
            action.setEnabled(not entry.unavailable)

    def _attach(self, entry: CatalogueEntry) -> None:
        self._commit(f"Attach {entry.label}", [*self._calls, new_call(entry)])
        self.list.setCurrentRow(self.list.count() - 1)

    def _detach(self) -> None:
        if calls := self._calls:
            self._commit(f"Detach {calls.pop(self.list.currentRow()).label}", calls)

    def _shift(self, by: int) -> None:
        calls, here = self._calls, self.list.currentRow()
        if here >= 0 and 0 <= here + by < len(calls):
            calls.insert(here + by, calls.pop(here))
            self._commit(f"Move {calls[here + by].label}", calls)
            self.list.setCurrentRow(here + by)

    def _switch(self, item: QListWidgetItem) -> None:
        calls, here = self._calls, self.list.row(item)
        enabled = item.checkState() == Qt.CheckState.Checked
        calls[here] = replace(calls[here], enabled=enabled)
        self._commit(f"Switch {'on' if enabled else 'off'} {calls[here].label}", calls)

    def _set(self, uid: str, name: str, expression: str | None) -> None:
        self._commit(f"Set {name}", list(self._project_with(uid, name, expression).instruments))

    def _project_with(self, uid: str, name: str, expression: str | None) -> Project:
        calls = (with_argument(c, name, expression) if c.uid == uid else c for c in self._calls)
        return replace(self.workspace.project, instruments=tuple(calls))

    def _commit(self, name: str, calls: list[Call]) -> None:
        self.workspace.document.edit(name, instruments=tuple(calls))
