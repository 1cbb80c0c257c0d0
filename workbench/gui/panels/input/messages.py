"""The errors and notes from loading the input, as a list whose items go to their lines."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem

from workbench.gui import theme
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.icons import LEVEL_ICONS
from workbench.model import wording

LOAD_KEY = "Ctrl+Return"

_LINES = Qt.ItemDataRole.UserRole


class InputMessageList(QListWidget):
    """The list of the errors and notes from loading the input.

    Choosing an item again goes on to the next line that it concerns.
    """

    line_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Errors and notes on the input")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setWordWrap(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.itemClicked.connect(self._choose)
        self.itemActivated.connect(self._choose)

    def show_state(self, workspace: Workspace) -> None:
        source, loaded, error = (
            workspace.project.input,
            workspace.compiler_client.loaded,
            workspace.compiler_client.load_error,
        )
        self.clear()
        if error:
            # The editor is headed by the input's name, so the message need not start with it.
            place = f"{source.file or source.name}, line" if source else "Line"
            text = str(error).replace(place, "Line", 1)
            self._add(LEVEL_ICONS["error"], text[:3000], [error.line] if error.line else [])
        elif loaded and loaded.needs_choice:
            self._add(LEVEL_ICONS["warning"], "It defines several modules. Pick one above.", [])
        elif loaded:
            text = f"Loaded, with {wording.plural(loaded.functions, 'function')}."
            self._add(("check-circle-outline", "good"), text, [])
        elif not workspace.document.trusted:
            self._add(LEVEL_ICONS["warning"], "It is not loaded until you trust the project.", [])
        elif workspace.compiler_client.held:
            text = f"A script does not run while you type. Load it ({LOAD_KEY}), or start a run."
            self._add(LEVEL_ICONS["info"], text, [])
        elif source:
            self._add(("timer-sand", "muted"), "Loading…", [])
        else:
            self._add(
                LEVEL_ICONS["info"],
                "Type or paste TVMScript, or a script that builds a module.",
                [],
            )
        for note in loaded.notes if loaded else ():
            self._add(LEVEL_ICONS[note.level], str(note), list(note.lines))

    def _add(self, icon: tuple[str, str], text: str, lines: list[int]) -> None:
        QListWidgetItem(theme.icon(*icon), text, self).setData(_LINES, lines)

    def _choose(self, item: QListWidgetItem) -> None:
        if lines := item.data(_LINES):
            item.setData(_LINES, [*lines[1:], lines[0]])
            self.line_chosen.emit(lines[0])
