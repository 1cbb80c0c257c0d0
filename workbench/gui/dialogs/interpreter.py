"""Asks which Python runs the compiler, and can try one before it is chosen."""

import sys

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QLineEdit, QPushButton

from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.layouts import column, row
from workbench.gui.widgets.main_window import main_window
from workbench.gui.widgets.text import label
from workbench.model import wording
from workbench.model.catalogue import Catalogue
from workbench.model.errors import UserError
from workbench.model.project import Project
from workbench.protocol.runs import DescribeCompiler
from workbench.runner.worker import Worker, worker_command
from workbench.storage import interpreter

_LEAD = (
    "To work with your own build of TVM, choose the Python that imports it. It must be Python "
    "3.11 or later, with diskcache, msgspec, platformdirs and psutil, and onnx for ONNX models."
)


class InterpreterDialog(QDialog):
    """The dialog that chooses the Python that runs the compiler.

    Once accepted, `python` is the choice, with "" for the application's own.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(main_window(workspace))
        self.setWindowTitle("Python interpreter")
        self.python = "" if interpreter.current() == sys.executable else interpreter.current()
        self._background = workspace.background
        self._trial: Worker | None = None
        self.field = QLineEdit(self.python, clearButtonEnabled=True)
        self.field.setAccessibleName("Python interpreter")
        self.field.setPlaceholderText(
            "A Python executable or a venv folder. Empty for the application's own"
        )
        self.field.textChanged.connect(lambda: self._say(""))
        self.verdict = label(wrap=True)
        browse = QPushButton("&Browse…", autoDefault=False)
        browse.clicked.connect(self._browse)
        self.check = QPushButton("&Check", autoDefault=False)
        self.check.clicked.connect(self._check)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        use = buttons.addButton("&Use and Restart Compiler", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self._use)
        buttons.rejected.connect(self.reject)
        self.finished.connect(self._end_trial)
        lead = label(_LEAD, wrap=True)
        layout = column(
            lead, row(self.field, browse, self.check), self.verdict, margin=10, spacing=8
        )
        layout.addStretch()
        layout.addWidget(buttons)
        self.setLayout(layout)
        use.setDefault(True)
        self.resize(640, 240)
        if workspace.catalogue.versions:
            self._say(f"In use: {wording.compiler(workspace.catalogue)}")

    def _browse(self) -> None:
        dialog = QFileDialog(self, "Python interpreter", self.field.text())
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        dialog.setOption(QFileDialog.Option.DontResolveSymlinks)
        if dialog.exec():
            self.field.setText(dialog.selectedFiles()[0])
        dialog.deleteLater()

    def _located(self) -> str | None:
        try:
            return interpreter.locate(self.field.text())
        except UserError as error:
            self._say(str(error))
            return None

    def _use(self) -> None:
        if (python := self._located()) is not None:
            self.python = python
            self.accept()

    def _check(self) -> None:
        if (python := self._located()) is None:
            return
        self._say("Checking…")
        trial = self._trial = Worker(worker_command(python or sys.executable))

        def settle(outcome: Catalogue | UserError) -> None:
            if trial is self._trial:
                works = isinstance(outcome, Catalogue) and f"It works: {wording.compiler(outcome)}"
                self._say(works or str(outcome))

        self._background.when(trial.submit(DescribeCompiler(Project())), settle, settle)

    def _say(self, text: str) -> None:
        """Show a message, which replaces the result of any check in progress."""
        self._end_trial()
        self.verdict.setText(text)

    def _end_trial(self) -> None:
        trial, self._trial = self._trial, None
        if trial:
            trial.close()
