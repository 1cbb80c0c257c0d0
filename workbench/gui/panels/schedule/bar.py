"""The line at the top of the page: which trace, on which function, and how it is replayed."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QComboBox, QPushButton, QSpinBox, QWidget

from workbench.gui import theme
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.buttons import action_button, menu_button
from workbench.gui.widgets.function_names import FunctionComboBox
from workbench.gui.widgets.layouts import row
from workbench.gui.widgets.text import label, tooltip
from workbench.model.traces import replay
from workbench.model.traces.trace import postproc_start

_TITLE_LETTERS = 36


class TraceBar(QWidget):
    """The bar that shows which trace is open, on which function, and how it is replayed."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        document = self._document = workspace.trace_document
        trace_workload = self._trace_workload = workspace.trace_workload
        replay_controller = self._replay_controller = workspace.replay_controller
        actions = workspace.actions
        self.title = label(bold=True)
        self.function = FunctionComboBox()
        self.function.setPlaceholderText("no function")
        self.function.setMinimumContentsLength(14)
        self.function.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.function.setMaximumWidth(300)
        self.origin = label(muted=True, elide=True)
        self.provider = QComboBox()
        self.provider.setAccessibleName("Decision provider")
        self.seed = QSpinBox(minimum=1, maximum=replay.MAX_SEED)
        self.seed.setKeyboardTracking(False)
        self.seed.setAccessibleName("Seed")
        self.seed.setToolTip("The seed for sampling the decisions that the trace leaves open")
        self.seed.setFixedWidth(84)
        self.postproc = QCheckBox("Post-processing")
        self.postproc.setToolTip("Apply the instructions from enter_postproc on")
        from_file, self._from_selected_ir = QPushButton("From file…"), QPushButton("From pipeline")
        self._from_selected_ir.setToolTip("The PrimFuncs of the IR at the selected pass")
        self.to_pipeline = menu_button(theme.icon("playlist-plus"), "To pipeline")
        self.to_pipeline.addActions([actions["trace.to-pipeline"], actions["trace.to-alike"]])
        layout = row(
            *(action_button(actions[n]) for n in ("trace.open", "trace.database", "file.save")),
            *(
                self.title,
                label("on"),
                self.function,
                from_file,
                self._from_selected_ir,
                self.origin,
            ),
            *(self.provider, label("seed"), self.seed, self.postproc, self.to_pipeline),
            action_button(actions["trace.tune"]),
            margin=4,
            spacing=6,
        )
        layout.setStretchFactor(self.origin, 1)
        self.setLayout(layout)

        from_file.clicked.connect(actions["trace.from-file"].trigger)
        self._from_selected_ir.clicked.connect(actions["trace.from-selection"].trigger)
        actions["trace.from-selection"].enabledChanged.connect(self._refresh)
        self.function.textActivated.connect(trace_workload.pick)
        self.provider.activated.connect(
            lambda: replay_controller.set_provider(self.provider.currentData())
        )
        self.seed.valueChanged.connect(lambda seed: document.edit("Set seed", document.trace, seed))
        self.postproc.clicked.connect(replay_controller.set_postproc)
        for signal in (
            document.state_changed,
            replay_controller.replayed,
            workspace.compiler_client.catalogue_changed,
        ):
            signal.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        document, trace_workload, replay_controller = (
            self._document,
            self._trace_workload,
            self._replay_controller,
        )
        title = document.title[:_TITLE_LETTERS] + (
            "…" if len(document.title) > _TITLE_LETTERS else ""
        )
        self.title.setText(title + ("" if document.history.isClean() else "*"))
        self.title.setToolTip(tooltip(str(document.path or document.title)))
        self.origin.setText(trace_workload.origin and f"from {trace_workload.origin}")
        self._from_selected_ir.setEnabled(
            self._workspace.actions["trace.from-selection"].isEnabled()
        )
        if replay_controller.setup or not trace_workload.functions or replay_controller.hint:
            self.function.clear()
            self.function.addItems(list(trace_workload.functions))
            scheduled = list(replay_controller.setup.functions) if replay_controller.setup else []
            self.function.setCurrentIndex(self.function.findText(next(iter(scheduled), "")))
            self.function.setEnabled(bool(trace_workload.functions) and len(scheduled) < 2)
        providers = replay.providers(self._workspace.catalogue)
        self.provider.clear()
        for name in (None, *providers):
            self.provider.addItem(name or "no decision provider", name)
        self.provider.setCurrentIndex(max(self.provider.findData(replay_controller.provider), 0))
        self.provider.setVisible(bool(providers))
        with QSignalBlocker(self.seed):
            self.seed.setValue(document.seed)
        self.postproc.setChecked(replay_controller.postproc)
        self.postproc.setEnabled(postproc_start(document.trace) < len(document.trace))
