"""The menu that chooses the run to lay under the selected one."""

import time
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QWidget

from workbench.gui.commands.run_files import FILTER
from workbench.gui.dialogs.files import ask_to_open
from workbench.gui.state.latest_request import LatestRequest
from workbench.gui.state.waiting import Activity, in_thread
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.text import menu_text
from workbench.model import differences
from workbench.model.run import Run
from workbench.storage import run_file


class SecondRunMenu(QMenu):
    """A menu that chooses no second run, a fixed one, or whichever came before the selected one."""

    chosen = Signal()

    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__("Second Run", parent)
        self._workspace = workspace
        self._reading = LatestRequest(workspace.background)
        self._fixed: Run | None = None
        self._previous = False
        self.aboutToShow.connect(self._fill)
        workspace.document.replaced.connect(self.choose)

    def run_under(self, selected: Run) -> Run | None:
        history = self._workspace.runs.history
        if self._previous and selected in history[1:]:
            return history[history.index(selected) - 1]
        return None if self._fixed is selected else self._fixed

    def choose(self, run: Run | None = None, previous: bool = False) -> None:
        self._reading.drop()
        self._fixed, self._previous = run, previous
        self.chosen.emit()

    def open(self, path: Path) -> None:
        reading = in_thread(lambda: run_file.load_finished(path))
        self._reading.wait(reading, self.choose, Activity(f"Opening {path.name}"))

    def _fill(self) -> None:
        self.clear()
        selected, runs = self._workspace.selection.run, self._workspace.runs.history
        if self._fixed and self._fixed not in runs:
            runs = [self._fixed, *runs]
        self._offer("None", None)
        self._offer("The Run Before the Selected One", None, previous=True)
        self.addSeparator()
        for run in reversed(runs):
            if selected and run is not selected:
                self._offer(describe_run(run, selected)[:100], run)
        self.addAction("From a File…", self._browse)

    def _offer(self, text: str, run: Run | None, previous: bool = False) -> None:
        action = self.addAction(menu_text(text))
        action.triggered.connect(lambda: self.choose(run, previous))
        action.setCheckable(True)
        action.setChecked(run is self._fixed and previous == self._previous)

    def _browse(self) -> None:
        if path := ask_to_open(self._workspace, "Show a saved run below this one", FILTER):
            self.open(path)


def describe_run(run: Run, selected: Run) -> str:
    """Its name and time of day, and how its settings differ from those of the selected run."""
    clock = time.strftime("%H:%M:%S", time.localtime(run.created))
    return "; ".join(
        [f"{differences.title(run)}, {clock}", *differences.differences(selected, run)]
    )
