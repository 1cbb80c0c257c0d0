"""The line at the top of the page: which trace, on which function, and how it is replayed."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QComboBox, QPushButton, QSpinBox, QWidget

from workbench.gui.state.traces.document import TraceDocument
from workbench.gui.state.traces.playback import Playback
from workbench.gui.state.traces.subject import Subject
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.buttons import action_button
from workbench.gui.widgets.layouts import row
from workbench.gui.widgets.text import label, tooltip
from workbench.model.traces import replay
from workbench.model.traces.trace import postproc_start

_TITLE_LETTERS = 36


class Bar(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        document = self._document = workspace.service(TraceDocument)
        subject = self._subject = workspace.service(Subject)
        playback = self._playback = workspace.service(Playback)
        actions = workspace.actions
        self.title = label(bold=True)
        self.function = QComboBox(placeholderText="no function", minimumContentsLength=14)
        self.function.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.function.setMaximumWidth(300)
        self.function.setAccessibleName("Function")
        self.origin = label(muted=True, elide=True)
        self.provider = QComboBox()
        self.provider.setAccessibleName("Decision provider")
        self.seed = QSpinBox(minimum=1, maximum=replay.MAX_SEED)
        self.seed.setKeyboardTracking(False)
        self.seed.setAccessibleName("Seed")
        self.seed.setToolTip("For the decisions that the trace leaves open")
        self.seed.setFixedWidth(84)
        self.postproc = QCheckBox("Post-processing")
        self.postproc.setToolTip("Apply the instructions from enter_postproc on")
        from_file, self._from_stage = QPushButton("From file…"), QPushButton("From pipeline")
        self._from_stage.setToolTip("The PrimFuncs of the IR at the selected pass")
        layout = row(
            *(action_button(actions[n]) for n in ("trace.open", "trace.database", "file.save")),
            *(self.title, label("on"), self.function, from_file, self._from_stage, self.origin),
            *(self.provider, label("seed"), self.seed, self.postproc),
            margin=4,
            spacing=6,
        )
        layout.setStretchFactor(self.origin, 1)
        self.setLayout(layout)

        from_file.clicked.connect(actions["trace.from-file"].trigger)
        self._from_stage.clicked.connect(actions["trace.from-stage"].trigger)
        actions["trace.from-stage"].enabledChanged.connect(self._refresh)
        self.function.textActivated.connect(subject.pick)
        self.provider.activated.connect(lambda: playback.set_provider(self.provider.currentData()))
        self.seed.valueChanged.connect(lambda seed: document.edit("Set seed", document.trace, seed))
        self.postproc.clicked.connect(playback.set_postproc)
        for signal in (
            document.state_changed,
            playback.replayed,
            workspace.backend.catalogue_changed,
        ):
            signal.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        document, subject, playback = self._document, self._subject, self._playback
        title = document.title[:_TITLE_LETTERS] + "…" * (len(document.title) > _TITLE_LETTERS)
        self.title.setText(title + "*" * (not document.history.isClean()))
        self.title.setToolTip(tooltip(str(document.path or document.title)))
        self.origin.setText(subject.origin and f"from {subject.origin}")
        self._from_stage.setEnabled(self._workspace.actions["trace.from-stage"].isEnabled())
        if playback.setup or not subject.functions or playback.hint:
            self.function.clear()
            self.function.addItems(list(subject.functions))
            scheduled = list(playback.setup.functions) if playback.setup else []
            self.function.setCurrentIndex(self.function.findText(next(iter(scheduled), "")))
            self.function.setEnabled(bool(subject.functions) and len(scheduled) < 2)
        providers = replay.providers(self._workspace.catalogue)
        self.provider.clear()
        for name in (None, *providers):
            self.provider.addItem(name or "no decision provider", name)
        self.provider.setCurrentIndex(max(self.provider.findData(playback.provider), 0))
        self.provider.setVisible(bool(providers))
        with QSignalBlocker(self.seed):
            self.seed.setValue(document.seed)
        self.postproc.setChecked(playback.postproc)
        self.postproc.setEnabled(postproc_start(document.trace) < len(document.trace))
