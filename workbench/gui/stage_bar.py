"""The strip above the IR views: which pass is shown, and which function."""

from PySide6.QtWidgets import QComboBox, QSizePolicy, QWidget

from workbench.gui import theme
from workbench.gui.widgets.layouts import action_button, row
from workbench.gui.widgets.text import label
from workbench.gui.workspace import Workspace
from workbench.model import wording

MARKS = {
    "added": ("plus-box-outline", "good"),
    "removed": ("minus-box-outline", "error"),
    "changed": ("pencil-box-outline", "warning"),
    "same": ("function", "muted"),
}


class StageBar(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.heading = label(bold=True)
        self.heading.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.functions = QComboBox()
        self.functions.setAccessibleName("Function")
        self.functions.setPlaceholderText("Function")
        self.functions.setMaxVisibleItems(24)
        self.functions.setStyleSheet("combobox-popup: 0")
        self.functions.setMinimumContentsLength(18)
        self.functions.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.functions.activated.connect(
            lambda: workspace.selection.set_function(self.functions.currentData())
        )
        steps = (action_button(workspace.actions[f"view.{n}-pass"]) for n in ("previous", "next"))
        layout = row(*steps, self.heading, self.functions, margin=3)
        layout.setStretchFactor(self.heading, 1)
        self.setLayout(layout)
        self._listed: object = None
        workspace.stage.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        selection, functions = self._workspace.selection, self._workspace.stage.functions()
        span = selection.span
        if span:
            elsewhere = ", on another module" if span.role == "foreign" else ""
            self.heading.setText(f"{span.label}: {wording.outcome(span)}{elsewhere}")
        else:
            self.heading.setText("Whole run" if selection.run and not selection.steps else "")
        if functions != self._listed:
            self._listed = functions
            self.functions.clear()
            for name, change in functions.items():
                text = name if change == "same" else f"{name} ({change})"
                self.functions.addItem(theme.icon(*MARKS[change]), text, name)
            longest = max(map(len, functions), default=0) + 16
            width = self.fontMetrics().averageCharWidth() * min(longest, 90)
            self.functions.view().setMinimumWidth(width)
        self.functions.setEnabled(bool(functions))
        self.functions.setCurrentIndex(self.functions.findData(selection.function))
