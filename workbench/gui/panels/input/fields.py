"""The fields of the selected node, which complete the names that are in scope there."""

import re

from PySide6.QtCore import QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QCompleter, QFormLayout, QLineEdit, QListView, QWidget

from workbench.gui import theme
from workbench.gui.panels.input.typing_pause import TypingPause
from workbench.gui.widgets.layouts import boxed, column, row
from workbench.gui.widgets.text import label
from workbench.model.builder import blueprint, scopes
from workbench.model.builder.blueprint import BlueprintNode, Kind, Place
from workbench.model.builder.scopes import SPECS, FieldSpec

_PAUSE_MS = 400
_WORD = re.compile(r"[A-Za-z][\w.]*$")
_MAX_LISTED = 24
_ACCEPTING = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Tab)


class TermEdit(QLineEdit):
    """A line edit that completes the word before the cursor. Down lists all the completions."""

    def __init__(self, field: FieldSpec) -> None:
        super().__init__(placeholderText=field.hint)
        self.setFont(theme.code_font())
        self.names = QStringListModel(self)
        self.pause = TypingPause(self, _PAUSE_MS)
        self.suggestions = QCompleter(self.names, self)
        self.popup = QListView()
        self.suggestions.setPopup(self.popup)
        self.suggestions.setWidget(self)
        self.suggestions.setFilterMode(Qt.MatchFlag.MatchContains)
        self.suggestions.activated.connect(self._complete)
        self.textEdited.connect(self._typed)
        self.returnPressed.connect(self.pause.flush)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Down and not self.popup.isVisible():
            self._suggest("")
        elif (
            event.key() in _ACCEPTING
            and self.popup.currentIndex().isValid()
            and self.popup.isVisible()
        ):
            event.ignore()  # The completer then takes it.
        else:
            super().keyPressEvent(event)

    def _word(self) -> str:
        found = _WORD.search(self.text()[: self.cursorPosition()])
        return found[0] if found else ""

    def _typed(self) -> None:
        self.pause.typed()
        word = self._word()
        if word and word not in self.names.stringList():
            self._suggest(word)
        else:
            self.popup.hide()

    def _suggest(self, word: str) -> None:
        self.suggestions.setCompletionPrefix(word)
        self.suggestions.complete()

    def _complete(self, name: str) -> None:
        self.cursorBackward(True, len(self._word()))
        self.insert(name)
        self.popup.hide()
        self.pause.flush()


class NodeForm(QWidget):
    """The form with the fields of the Builder's selected node.

    `edited` gives the place of the node, a field's name and its text.

    Before that, `typing` gives the place, the name and the field's editor at every key.
    """

    edited = Signal(tuple, str, str)
    typing = Signal(tuple, str, TermEdit)
    typing_ended = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.operators: dict[str, str] = {}
        self.editors: dict[str, TermEdit | QComboBox] = {}
        self.in_scope = label(wrap=True, muted=True)
        self._title, self._frame = label(bold=True), label(muted=True)
        self._shown: tuple[Place, Kind] | None = None
        self._rows = QWidget()
        heading = row(self._title, self._frame, None, spacing=8)
        self._column = column(heading, self._rows, self.in_scope, None, margin=8)
        self.setLayout(self._column)

    def show_node(self, root: BlueprintNode, place: Place) -> None:
        node = blueprint.at(root, place)
        if (place, node.kind) != self._shown:
            self._lay_out(place, node.kind)
        for field in SPECS[node.kind].fields:
            editor, text = self.editors[field.name], node.fields.get(field.name, "")
            if isinstance(editor, QComboBox):
                editor.setCurrentText(text or field.choices[0])
                continue
            if editor.text() != text and not editor.pause.pending:
                editor.setText(text)
            names = list(
                self.operators if field.name == "op" else scopes.usable(root, place, field)
            )
            names += scopes.FUNCTIONS if (node.kind, field.name) == ("store", "value") else ()
            if names != editor.names.stringList():
                editor.names.setStringList(names)
        self.in_scope.setText(self._help(root, place, node))

    def _help(self, root: BlueprintNode, place: Place, node: BlueprintNode) -> str:
        if not place:
            return "Add a function with the Add button, or the Insert key."
        names = list(scopes.variables(root, place, inside=bool(SPECS[node.kind].holds)))
        listed = ("…, " if len(names) > _MAX_LISTED else "") + ", ".join(names[-_MAX_LISTED:])
        lines = [f"In scope: {listed or 'nothing yet'}"]
        if (op := node.get("op")) in self.operators:
            lines.append(f"{op}({self.operators[op]})")
        return "\n".join(lines)

    def _lay_out(self, place: Place, kind: Kind) -> None:
        self._shown, self.editors = (place, kind), {}
        self._title.setText(SPECS[kind].title)
        self._frame.setText(SPECS[kind].frame)
        form = QFormLayout()
        form.setContentsMargins(0, 0, 0, 0)
        for field in SPECS[kind].fields:
            editor = self.editors[field.name] = self._editor(place, field)
            editor.setAccessibleName(f"{SPECS[kind].title}: {field.name}")
            form.addRow(label(field.name), editor)
        old, self._rows = self._rows, boxed(form)
        for gone in old.findChildren(TypingPause):
            gone.cancel()
        self._column.replaceWidget(old, self._rows)
        old.hide()
        old.deleteLater()

    def _editor(self, place: Place, field: FieldSpec) -> TermEdit | QComboBox:
        if field.choices:
            box = QComboBox()
            box.addItems(field.choices)
            box.textActivated.connect(lambda text: self.edited.emit(place, field.name, text))
            return box
        line = TermEdit(field)
        line.pause.reached.connect(lambda: self.edited.emit(place, field.name, line.text()))

        def announce(pending: bool) -> None:
            if pending:
                self.typing.emit(place, field.name, line)
            else:
                self.typing_ended.emit()

        line.pause.pending_changed.connect(announce)
        return line
