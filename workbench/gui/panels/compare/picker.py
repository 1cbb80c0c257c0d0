"""Chooses one side of a comparison: a run of the history, or one from a file."""

import time
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QSizePolicy, QWidget

from workbench.gui.commands.run_files import FILTER
from workbench.gui.dialogs.files import ask_to_open
from workbench.gui.state.waiting import Activity, in_thread
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.buttons import icon_button
from workbench.gui.widgets.layouts import row
from workbench.gui.widgets.text import label
from workbench.model import differences
from workbench.model.run import Run
from workbench.storage import run_file


class RunPicker(QWidget):
    """A chooser of one run, from the history or from a file.

    `picked` gives the run that the user chose.
    """

    picked = Signal(object)

    def __init__(self, workspace: Workspace, side: str) -> None:
        super().__init__()
        self._workspace = workspace
        self._runs: list[Run] = []
        self.box = QComboBox(placeholderText="Choose a run")
        self.box.setAccessibleName(f"Run {side}")
        self.box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.box.activated.connect(lambda place: self.picked.emit(self._runs[place]))
        browse = icon_button("folder-open-outline", f"Take run {side} from a file", self._browse)
        layout = row(label(side, bold=True), self.box, browse)
        layout.setStretchFactor(self.box, 1)
        self.setLayout(layout)

    def offer(self, runs: list[Run], chosen: Run | None) -> None:
        """`runs` are oldest first. Each is described by what was changed before it."""
        self._runs = runs
        self.box.clear()
        for run, earlier in zip(runs, [None, *runs], strict=False):
            clock = time.strftime("%H:%M:%S", time.localtime(run.created))
            changes = differences.differences(earlier, run) if earlier else []
            self.box.addItem("; ".join([f"{differences.title(run)}, {clock}", *changes])[:160])
        self.box.setCurrentIndex(runs.index(chosen) if chosen else -1)

    def open(self, path: Path) -> None:
        reading = in_thread(lambda: run_file.load_finished(path))
        activity = Activity(f"Opening {path.name}")
        self._workspace.background.when(reading, self.picked.emit, activity=activity)

    def _browse(self) -> None:
        if path := ask_to_open(self._workspace, "Compare with a saved run", FILTER):
            self.open(path)
