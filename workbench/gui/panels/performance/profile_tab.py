"""The Profile tab: the model's latency, its kernels, and its execution over time."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QLineEdit, QSplitter, QStackedWidget

from workbench.analysis import profile_text
from workbench.analysis.kernel_comparison import KernelComparison, compare_kernels
from workbench.gui.panel import Panel
from workbench.gui.panels.performance.kernel_details import KernelDetails
from workbench.gui.panels.performance.kernel_table import KernelTable
from workbench.gui.state.performance_tabs import PROFILE_TAB
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets import plots
from workbench.gui.widgets.buttons import action_button, text_button
from workbench.gui.widgets.layouts import ContentOrHint, boxed, column, row
from workbench.gui.widgets.text import label
from workbench.model import differences, wording
from workbench.model.run import Run

if TYPE_CHECKING:
    from workbench.gui.panels.performance.execution_plot import ExecutionPlot

_HINT = (
    "Press Profile (F9). The model is built and checked, and then it and each of its kernels are "
    "timed. Profile it again with another pipeline to compare the two."
)


class ProfileTab(Panel):
    """The tab that shows the profile of the selected run, or else the latest profile."""

    title = PROFILE_TAB

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._profiler = workspace.profiler
        self._run: Run | None = None
        self._baseline: Run | None = None
        self._kernel: str | None = None
        self._rows: list[KernelComparison] = []
        self.execution: ExecutionPlot | None = None

        self.start = text_button("Profile", lambda: workspace.attempt(self._start_or_stop))
        self.board = QLineEdit(self._profiler.board)
        self.board.setMaximumWidth(260)
        self.board.setPlaceholderText("this machine, or HOST:PORT[/KEY]")
        self.board.setAccessibleName("RPC address of a board")
        self.board.textChanged.connect(self._set_board)
        self.runs, self.baselines = _run_chooser("Profile to show"), _run_chooser("Baseline")
        self.runs.activated.connect(lambda row: workspace.runs.select(self._profiler.runs()[row]))
        self.baselines.activated.connect(self._choose_baseline)
        self._choosers = boxed(row(self.runs, label(" compared with "), self.baselines))
        checks = action_button(workspace.actions["run.checks"])
        bar = row(self.start, label(" on "), self.board, checks, None, self._choosers, margin=4)
        bar.setStretchFactor(self.board, 2)

        self.headline, self.facts = label(bold=True, wrap=True), label(muted=True, wrap=True)
        self.warning = label(wrap=True, error=True)
        self.kernels = KernelTable("Kernels", profile_text.KERNEL_HEADINGS, names=1)
        self.comparison = KernelTable("Comparison", profile_text.COMPARISON_HEADINGS, names=2)
        self.kernels.currentItemChanged.connect(self._pick_row)
        self.comparison.currentItemChanged.connect(self._pick_compared_row)
        self._tables = QStackedWidget()
        self._tables.addWidget(self.kernels)
        self._tables.addWidget(self.comparison)
        self.details = KernelDetails(workspace)
        self.details.picked.connect(self.select_kernel)
        halves = QSplitter(childrenCollapsible=False)
        halves.addWidget(self._tables)
        halves.addWidget(self.details)
        halves.setSizes([6200, 3800])
        self._parts = QSplitter(Qt.Orientation.Vertical)
        self._parts.addWidget(halves)
        summary = column(self.headline, self.facts, self.warning, margin=6, spacing=2)
        results = column(summary, self._parts, spacing=0)
        results.setStretchFactor(self._parts, 1)
        self.body = ContentOrHint(boxed(results))
        self.setLayout(column(bar, self.body, spacing=0))
        self.setFocusProxy(self.kernels)

        self.follow(workspace.selection.run_changed, workspace.runs.history_changed)
        self.follow(workspace.document.changed, self._profiler.changed)
        plots.when_ready(workspace.background, self._add_execution_plot)

    def refresh(self) -> None:
        busy, project = self._profiler.busy, self.workspace.project
        self.start.setText("Stop" if busy else "Profile")
        self.start.setEnabled(busy or project.input is not None)
        run, runs = self._profiler.shown_run(), self._profiler.runs()
        others = [other for other in runs if other is not run]
        if self._baseline not in others:
            self._baseline = None
        self._choosers.setVisible(bool(others))
        idle = _HINT if project.input else "Open a module or a model first."
        self.body.set_hint(None if run else "Building and timing the model…" if busy else idle)
        if run is None:
            self._run = None
            return
        titles = {other: _title(other, number) for number, other in enumerate(runs, 1)}
        self.runs.clear()
        self.runs.addItems(list(titles.values()))
        self.runs.setCurrentIndex(runs.index(run) if run in runs else -1)
        self.baselines.clear()
        self.baselines.addItems(["nothing", *(titles[other] for other in others)])
        self.baselines.setCurrentIndex(others.index(self._baseline) + 1 if self._baseline else 0)
        self._show(run)

    def select_kernel(self, name: str | None) -> None:
        """A kernel that the profile lacks stands for the slowest."""
        run = self._run
        assert run is not None and run.profile is not None
        kernels = run.profile.kernels
        place = next((n for n, kernel in enumerate(kernels) if kernel.name == name), 0)
        self._kernel = kernels[place].name if kernels else None
        self.details.setVisible(bool(kernels))
        if kernels:
            compared = (n for n, row in enumerate(self._rows) if self._kernel in row.kernels)
            with QSignalBlocker(self.kernels), QSignalBlocker(self.comparison):
                self.kernels.select_row(place)
                self.comparison.select_row(next(compared, 0))
            self.details.show_kernel(run, kernels[place])
        if self.execution:
            self.execution.show_profile(run.profile, self._kernel)

    def _show(self, run: Run) -> None:
        profile, baseline = run.profile, self._baseline.profile if self._baseline else None
        assert profile is not None
        facts = [profile_text.conditions(profile), profile_text.totals(profile)]
        warnings = list(profile.notes)
        (facts if profile.check.outcome == "agrees" else warnings).append(profile.check.message)
        if run.file is None and run.project != self.workspace.project:
            facts.append("The project has changed since.")
        self.facts.setText(" ".join(facts))
        self.warning.setText(" ".join(warnings))
        self.warning.setVisible(bool(warnings))
        if run is not self._run:
            self.kernels.show_rows(profile_text.kernel_cells(profile))
        self._run, self._rows = run, compare_kernels(baseline, profile) if baseline else []
        self.comparison.show_rows(map(profile_text.comparison_cells, self._rows))
        self._tables.setCurrentWidget(self.comparison if baseline else self.kernels)
        if baseline:
            self.headline.setText(profile_text.comparison_headline(baseline, profile))
        else:
            self.headline.setText(profile_text.headline(profile))
        self.select_kernel(self._kernel)

    def _add_execution_plot(self) -> None:
        from workbench.gui.panels.performance.execution_plot import ExecutionPlot

        self.execution = ExecutionPlot()
        self.execution.picked.connect(self.select_kernel)
        self._parts.addWidget(self.execution)
        self._parts.setSizes([7000, 3000])
        if self._run:
            self.select_kernel(self._kernel)

    def _start_or_stop(self) -> None:
        if self._profiler.busy:
            self._profiler.stop()
        else:
            self._profiler.start()

    def _set_board(self, text: str) -> None:
        self._profiler.board = text

    def _choose_baseline(self, place: int) -> None:
        others = [run for run in self._profiler.runs() if run is not self._run]
        self._baseline = others[place - 1] if place else None
        self.refresh()

    def _pick_row(self) -> None:
        if item := self.kernels.currentItem():
            self.select_kernel(item.text(0))

    def _pick_compared_row(self) -> None:
        if self.comparison.current >= 0 and (names := self._rows[self.comparison.current].kernels):
            self.select_kernel(names[0])


def _run_chooser(name: str) -> QComboBox:
    box = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
    box.setMaximumWidth(340)
    box.setAccessibleName(name)
    return box


def _title(run: Run, number: int) -> str:
    assert run.profile is not None
    steps = wording.plural(len(run.project.pipeline), "step")
    latency = wording.duration(run.profile.latency.median)
    return f"{number}. {latency}, {steps}, {differences.title(run)}"
