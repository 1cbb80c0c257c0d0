"""The selected kernel: its place on the roofline, its code, its ops, and the ways on from it."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QTabWidget, QWidget

from workbench.analysis import profile_text
from workbench.analysis.graphs.modules import PrintedModule
from workbench.gui.commands.traces import open_rule_schedule
from workbench.gui.commands.tuning import tune_kernels
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets import plots
from workbench.gui.widgets.buttons import text_button
from workbench.gui.widgets.code import CodeView
from workbench.gui.widgets.layouts import ContentOrHint, boxed, column, row
from workbench.gui.widgets.tabs import underline_current_tab
from workbench.gui.widgets.text import label
from workbench.gui.widgets.text_table import TextTable
from workbench.model.performance import KernelProfile
from workbench.model.run import Run

if TYPE_CHECKING:
    from workbench.gui.panels.performance.roofline import RooflinePlot

_NO_TIR = "A library runs this kernel, so it has no code to show."
_NO_ROOFLINE = "No kernel has FLOPs that could be counted, so there is nothing to plot."
_NO_ASSEMBLY = "There is no assembly for it. Build (F7) shows all of the generated code."
_NO_OPS = "Its ops are known only for a kernel that the pipeline made, as LegalizeOps does."


class KernelDetails(QWidget):
    """The details of one kernel of a run's profile."""

    picked = Signal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._shown: tuple[Run, KernelProfile] | None = None
        self.roofline: RooflinePlot | None = None
        self.name, self.rule = label(bold=True, elide=True), label(muted=True, wrap=True)
        self.graph = text_button("Show on Graph", self._show_on_graph)
        self.schedule = text_button("Schedule", lambda: workspace.attempt(self._open_schedule))
        self.tune = text_button("Tune", lambda: tune_kernels(workspace, (self.name.text(),)))
        self.tir, self.assembly = CodeView("The kernel's TIR"), CodeView("The kernel's assembly")
        self.ops = TextTable("The model's ops in the kernel", ("Op", "Variable", "Function"))
        self.ops.setToolTip("Double-click an op to see it in the input's graph")
        self.ops.itemActivated.connect(self._show_op)
        self._plot_area = column()
        self._bodies = [ContentOrHint(view) for view in (self.tir, self.assembly, self.ops)]
        self.tabs = QTabWidget(documentMode=True)
        underline_current_tab(self.tabs.tabBar())
        self._plot_body = ContentOrHint(boxed(self._plot_area))
        self.tabs.addTab(self._plot_body, "Roofline")
        for body, title in zip(self._bodies, ("TIR", "Assembly", "Model's ops"), strict=True):
            self.tabs.addTab(body, title)
        bar = row(self.name, self.graph, self.schedule, self.tune)
        bar.setStretchFactor(self.name, 1)
        layout = column(column(bar, self.rule, margin=4, spacing=0), self.tabs, spacing=0)
        layout.setStretchFactor(self.tabs, 1)
        self.setLayout(layout)
        plots.when_ready(workspace.background, self._add_roofline)

    def show_kernel(self, run: Run, kernel: KernelProfile) -> None:
        self._shown = run, kernel
        self.name.setText(kernel.name)
        self.rule.setText(profile_text.rule_sentence(kernel))
        self.tir.show_code(kernel.tir, "python")
        self.assembly.show_code(kernel.assembly.expandtabs(), "gas")
        self.ops.fill((op.op, op.name, op.function) for op in kernel.ops)
        contents = kernel.tir, kernel.assembly, kernel.ops
        hints = _NO_TIR, _NO_ASSEMBLY if kernel.tir else _NO_TIR, _NO_OPS
        for body, content, hint in zip(self._bodies, contents, hints, strict=True):
            body.set_hint(None if content else hint)
        is_in_result = kernel.name in run.archive.listings.get(run.final, ())
        self.schedule.setEnabled(is_in_result and bool(kernel.tir) and run.file is None)
        self.tune.setEnabled(self.schedule.isEnabled())
        has_points = run.profile and any(other.intensity for other in run.profile.kernels)
        self._plot_body.set_hint(None if has_points else _NO_ROOFLINE)
        if self.roofline and run.profile:
            self.roofline.show_profile(run.profile, kernel.name)

    def _add_roofline(self) -> None:
        from workbench.gui.panels.performance.roofline import RooflinePlot

        self.roofline = RooflinePlot()
        self.roofline.picked.connect(self.picked)
        self._plot_area.addWidget(self.roofline)
        if self._shown:
            self.show_kernel(*self._shown)

    def _go_to(self, function: str | None, line: int | None, after: bool) -> None:
        assert self._shown is not None
        self._workspace.runs.select(self._shown[0])
        self._workspace.selection.go_to(None, function, line, after)

    def _show_on_graph(self) -> None:
        assert self._shown is not None
        run, kernel = self._shown
        function, line = None, None
        if run.final in run.archive.listings:
            function, line = PrintedModule.at(run.archive, run.final).first_call(kernel.name)
        self._go_to(function, line, after=True)
        self._workspace.reveal.emit("Graph")

    def _show_op(self) -> None:
        assert self._shown is not None
        op = self._shown[1].ops[self.ops.current]
        self._go_to(op.function, op.line, after=False)
        self._workspace.reveal.emit("Graph")

    def _open_schedule(self) -> None:
        assert self._shown is not None
        run, kernel = self._shown
        if kernel.rule or kernel.declined:
            open_rule_schedule(self._workspace, run, kernel.name, kernel.rule)
        else:
            self._go_to(kernel.name, None, after=True)
            self._workspace.actions["trace.from-selection"].trigger()
