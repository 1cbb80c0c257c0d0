"""The list of problems. Selecting one goes to its pass, and shows the compiler's message."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem, QPushButton, QSplitter

from workbench.gui import theme
from workbench.gui.panel import Panel
from workbench.gui.state.problems import Problem
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.code import CodeView
from workbench.gui.widgets.icons import LEVEL_ICONS
from workbench.gui.widgets.layouts import ContentOrHint, boxed, column, row
from workbench.gui.widgets.text import menu_text

_NO_PROBLEMS = "No problems. Failures and warnings show here. Diagnose (F6) checks results too."


class ProblemsPanel(Panel):
    """The panel that lists the problems of the project and the selected run."""

    title = "Problems"
    area = "bottom"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._problems = workspace.problems
        self._shown: list[Problem] = []
        self.list = QListWidget()
        self.list.setAccessibleName("Problems")
        self.list.setFrameShape(QFrame.Shape.NoFrame)
        self.list.setWordWrap(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.detail = CodeView("Details of the problem", numbered=False)
        self.detail.setLineWrapMode(CodeView.LineWrapMode.WidgetWidth)
        halves = QSplitter()
        halves.addWidget(self.list)
        self.buttons: list[QPushButton] = []
        self._offers = row(None, margin=2)
        self._about = boxed(column(self.detail, self._offers, spacing=0))
        halves.addWidget(self._about)
        halves.setSizes([2000, 3000])
        self.body = ContentOrHint(halves)
        self.setLayout(column(self.body))
        self.setFocusProxy(self.list)
        self.list.currentRowChanged.connect(self._go_to_current)
        self.list.itemClicked.connect(self._go_to_current)
        self.follow(self._problems.changed)

    def refresh(self) -> None:
        problems = self._problems.current()
        self.body.set_hint(None if problems else _NO_PROBLEMS)
        if problems == self._shown:
            return
        self._shown = problems
        with QSignalBlocker(self.list):
            self.list.clear()
            for problem in problems:
                QListWidgetItem(
                    theme.icon(*LEVEL_ICONS[problem.level]), problem.text[:300], self.list
                )
            self.list.setCurrentRow(0)
        self._show_detail()

    def _show_detail(self) -> Problem | None:
        problem = self._shown[self.list.currentRow()] if self.list.currentRow() >= 0 else None
        self.detail.show_code(problem.detail if problem else "", None)
        for button in self.buttons:
            button.hide()
            button.deleteLater()
        self.buttons = []
        for text, accept in problem.offers if problem else ():
            button = QPushButton(menu_text(text))
            button.clicked.connect(lambda _=False, accept=accept: self.workspace.attempt(accept))
            self._offers.insertWidget(len(self.buttons), button)
            self.setTabOrder(self.buttons[-1] if self.buttons else self.detail, button)
            self.buttons.append(button)
        self._about.setVisible(bool(self.detail.text or self.buttons))
        return problem

    def _go_to_current(self) -> None:
        problem, selection = self._show_detail(), self.workspace.selection
        if problem and problem.go:
            problem.go()
        elif problem and problem.span is not None:
            selection.set_span(problem.span)
        elif problem and problem.step:
            selection.set_steps([problem.step])
