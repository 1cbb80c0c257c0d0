"""The source editor. Edits go into the project, and reach the user's file only when asked to."""

from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QSplitter

from workbench.gui.dialogs.files import ask_to_save
from workbench.gui.panel import Panel
from workbench.gui.panels.input.editor import PythonEditor
from workbench.gui.panels.input.messages import LOAD_KEY, InputMessageList
from workbench.gui.panels.input.typing_pause import TypingPause
from workbench.gui.state import input_edits
from workbench.gui.state.document import TypedText
from workbench.gui.state.input_edits import MAX_TEXT
from workbench.gui.state.waiting import Activity
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.buttons import text_button
from workbench.gui.widgets.find import FindBar
from workbench.gui.widgets.keys import bind
from workbench.gui.widgets.layouts import ContentOrHint, column, row
from workbench.gui.widgets.text import label, tooltip
from workbench.model.errors import UserError
from workbench.model.ir import InputSummary
from workbench.model.project import Input, Project
from workbench.protocol.inputs import PrintInput
from workbench.storage import files, notebooks
from workbench.storage.compiler_choice import is_archive

_PAUSE_MS = 700


class SourceTab(Panel):
    """The tab that edits the input's source text."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.editor = PythonEditor()
        self.body = ContentOrHint(self.editor)
        self.messages = InputMessageList()
        self.name = label(bold=True)
        self.modules = QComboBox(placeholderText="Pick a module")
        self.modules.setAccessibleName("The module to take")
        self.modules.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.load, self.adopt, self.convert, self.revert, self.write = buttons = [
            text_button(text, lambda work=work: workspace.attempt(work))  # type: ignore[misc]
            for text, work in (
                ("Load", self._load),
                ("Use the Script's Passes", self._adopt),
                ("Edit as Text", self._convert),
                ("Revert to the File", self._revert),
                ("Save to a File…", self._write),
            )
        ]
        bind(self, LOAD_KEY, self._load)
        self.load.setToolTip(f"Run the script, and take its module ({LOAD_KEY})")
        finder = FindBar(self.editor, self)
        halves = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        halves.addWidget(self.body)
        halves.addWidget(self.messages)
        halves.setSizes([4000, 1000])
        bar = row(self.name, self.modules, *buttons, None, finder, margin=4, spacing=8)
        self.setLayout(column(bar, halves, spacing=0))
        self.setFocusProxy(self.editor)

        self._shown: tuple[str, str | None] = ("", None)
        """The path of the input that the editor holds, and its text when last in step."""
        self.pause = TypingPause(self.editor, _PAUSE_MS)
        self.pause.reached.connect(lambda: workspace.attempt(self._commit))
        self.pause.pending_changed.connect(self._announce_typing)
        self.editor.textChanged.connect(self._typed)
        self.editor.loaded.connect(self._mark_error)
        self.messages.line_chosen.connect(self._go_to)
        self.modules.activated.connect(self._pick)
        workspace.document.replaced.connect(self.pause.cancel)
        self.follow(
            workspace.compiler_client.input_changed, workspace.compiler_client.catalogue_changed
        )

    def refresh(self) -> None:
        source, loaded = self.workspace.project.input, self.workspace.compiler_client.loaded
        printable = ".py" in self.workspace.catalogue.outputs
        text, hint = _text_of(source, printable)
        self.body.set_hint(hint)
        shown = (source.path if source else "", text)
        if shown != self._shown and not self.pause.pending:
            same_file, self._shown = shown[0] == self._shown[0], shown
            self.editor.open(text or "", keep_scroll=same_file)
        self.name.setText(source.name if source else "No input yet")
        self.name.setToolTip(tooltip(source.path if source else ""))
        is_own = bool(source and source.text is not None)
        self.load.setVisible(self.workspace.compiler_client.held)
        self.write.setVisible(is_own)
        self.revert.setVisible(is_own and bool(source and source.path))
        self.convert.setVisible(text is None and loaded is not None and printable)
        self.adopt.setVisible(bool(loaded and (loaded.pipeline or loaded.own_compile)))
        if loaded or self.workspace.compiler_client.load_error or not source:
            self._offer_modules(source.module if source else None, loaded or InputSummary(0))
        self.messages.show_state(self.workspace)
        self._mark_error()

    def _offer_modules(self, picked: str | None, loaded: InputSummary) -> None:
        """List the modules.

        The user can always change the pick here, since an edit may have renamed the module.
        """
        self.modules.clear()
        for name in dict.fromkeys([*loaded.modules, *filter(None, [picked])]):
            self.modules.addItem(name, name)
        if picked:
            self.modules.addItem("(no pick)", None)
        self.modules.setCurrentIndex(self.modules.findText(picked or loaded.module or ""))
        self.modules.setVisible(self.modules.count() > 1)

    def _mark_error(self) -> None:
        error = self.workspace.compiler_client.load_error
        self.editor.mark_error(error.line if error else None)

    def _go_to(self, line: int) -> None:
        self.editor.go_to(line)
        self.editor.setFocus()

    def _typed(self) -> None:
        history = self.editor.document()
        if history.isUndoAvailable() or history.isRedoAvailable():
            self.pause.typed()

    def _announce_typing(self, pending: bool) -> None:
        def read() -> Project:
            project = self.workspace.project
            source = replace(project.input or Input(), text=self.editor.toPlainText())
            return replace(project, input=source)

        self.workspace.document.set_typed(TypedText(read, self.pause.flush) if pending else None)

    def _commit(self) -> None:
        text, source = self.editor.toPlainText(), self.workspace.project.input or Input()
        if text == self._shown[1]:
            return
        if len(text) > MAX_TEXT:
            raise UserError(
                f"The text has over {MAX_TEXT:,} characters, which is too long for the editor."
            )
        self._shown = (source.path, text)
        if self.workspace.document.trusted and input_edits.is_script(text):
            self.workspace.compiler_client.hold(text)
        input_edits.derive(self.workspace, "Edit the source", replace(source, text=text))

    def _load(self) -> None:
        self.pause.flush()
        self.workspace.compiler_client.release()

    def _pick(self, index: int) -> None:
        input_edits.pick_module(self.workspace, self.modules.itemData(index))

    def _adopt(self) -> None:
        if loaded := self.workspace.compiler_client.loaded:
            input_edits.adopt_passes(self.workspace, loaded)
            self.workspace.notices.withdraw("input-passes")
            self.workspace.reveal.emit("Sequential")

    def _convert(self) -> None:
        workspace = self.workspace
        project = workspace.compiler_client.runnable()

        def take(text: str) -> None:
            if workspace.project.input == project.input:
                input_edits.derive(workspace, "Edit as text", Input(text=text))

        task = workspace.compiler_client.worker.submit(PrintInput(project, MAX_TEXT))
        workspace.background.when(task, take, activity=Activity("Printing the input", task.stop))

    def _revert(self) -> None:
        source = self.workspace.project.input
        assert source
        input_edits.derive(self.workspace, "Revert to the file", replace(source, text=None))

    def _write(self) -> None:
        source = self.workspace.project.input
        assert source and source.text is not None
        if path := ask_to_save(
            self.workspace, "Save the source", "Python (*.py)", ".py", kind="module"
        ):
            files.write_text(path, source.text)
            saved = replace(source, path=str(path), text=None)
            input_edits.derive(self.workspace, "Save the source", saved)


def _text_of(source: Input | None, printable: bool) -> tuple[str | None, str | None]:
    """The input's text, or else a hint to show in its place."""
    if source is None or source.text is not None:
        return (source.text if source else ""), None
    if source.is_code and not is_archive(source):
        try:
            return notebooks.read_source(Path(source.path), MAX_TEXT), None
        except UserError as error:
            if not isinstance(error.__context__, UnicodeDecodeError):
                return None, f"{error} It cannot be edited here."
    offer = " Edit as Text converts a copy of it to editable text." if printable else ""
    return None, f"{source.name} is not source text.{offer}"
