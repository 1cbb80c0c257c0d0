"""The strip above the IR views: which pass is shown, and which function."""

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QComboBox, QToolButton, QWidget

from workbench.gui import theme
from workbench.gui.state.selection import Selection
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.buttons import action_button
from workbench.gui.widgets.function_names import FunctionComboBox
from workbench.gui.widgets.layouts import row
from workbench.gui.widgets.text import label, tooltip
from workbench.model import wording
from workbench.model.cpu_rules import is_rule_step, rule_outcome

MARKS = {
    "added": ("plus-box-outline", "good"),
    "removed": ("minus-box-outline", "error"),
    "changed": ("pencil-box-outline", "warning"),
    "renumbered": ("numeric", "muted"),
    "same": ("function", "muted"),
}

_STEPS = ("previous-change", "previous-pass", "next-pass", "next-change")


class SelectionBar(QWidget):
    """The strip above the IR views that shows the selected pass and function."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.heading = label(bold=True, elide=True)
        self.functions = FunctionComboBox()
        self.functions.setPlaceholderText("Function")
        self.functions.setMaxVisibleItems(24)
        self.functions.setStyleSheet("combobox-popup: 0")
        self.functions.setMinimumContentsLength(14)
        self.functions.setMaximumWidth(300)
        self.functions.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.functions.activated.connect(
            lambda: workspace.selection.set_function(self.functions.currentData())
        )
        steps = (action_button(workspace.actions[f"view.{name}"]) for name in _STEPS)
        self.pin = action_button(workspace.actions["view.pin"])
        self.pin.setMenu(workspace.actions["view.from"].menu())  # type: ignore[arg-type]
        self.pin.setPopupMode(QToolButton.ToolButtonPopupMode.MenuButtonPopup)
        hide = action_button(workspace.actions["view.hide-unchanged"])
        self.rule = QToolButton(autoRaise=True)
        self.rule.setAccessibleName("Open the schedule of this kernel")
        self.rule.clicked.connect(workspace.actions["trace.from-rule"].trigger)
        self.all_rules = QToolButton(autoRaise=True)
        self.all_rules.setText("Kernels and rules")
        self.all_rules.setToolTip("List the rule that took each kernel, in the Step panel")
        self.all_rules.clicked.connect(lambda: workspace.reveal.emit("Step"))
        parts = (self.heading, hide, self.pin, self.functions, self.rule, self.all_rules)
        layout = row(*steps, *parts, margin=3, spacing=1)
        layout.setStretchFactor(self.heading, 3)
        layout.setStretchFactor(self.functions, 2)
        self.setLayout(layout)
        self._listed: object = None
        workspace.selected_ir.changed.connect(self._refresh)
        workspace.selected_ir.renumbered_changed.connect(self._refresh)
        self._refresh()

    def changeEvent(self, event: QEvent) -> None:
        """Set the style sheet again, since a widget that has one keeps its old palette
        otherwise.
        """
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            self.functions.setStyleSheet(self.functions.styleSheet())

    def _refresh(self) -> None:
        selection, selected_ir = self._workspace.selection, self._workspace.selected_ir
        functions = {
            **selected_ir.functions(),
            **dict.fromkeys(selected_ir.renumbered, "renumbered"),
        }
        self.heading.setText(_heading(selection))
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
        side = selected_ir.after or selected_ir.before
        outcome = rule_outcome(side.function(selection.function)) if side else None
        at_rules = selection.span is not None and is_rule_step(selection.span)
        self.all_rules.setVisible(at_rules and outcome is None)
        self.rule.setVisible(outcome is not None)
        if outcome:
            self.rule.setText(f"{outcome.rule or 'No'} rule")
            self.rule.setToolTip(tooltip(f"{outcome.explanation}\nClick to open its schedule."))


def _heading(selection: Selection) -> str:
    run, span, anchor = selection.run, selection.span, selection.anchor
    if run is None or (span is None and selection.steps):
        return ""
    if anchor:
        origin = anchor.label + (" (another run)" if anchor.run is not run else "")
        return f"{origin} → {f'after {span.label}' if span else 'result'}"
    if span is None:
        return "Whole run"
    text = f"{span.label}: {wording.outcome(span)}"
    if span.role == "foreign":
        host = next((s for s in run.lineage(span.index) if s.role != "foreign"), None)
        return f"{text}, on another module" + (f", inside {host.label}" if host else "")
    return text
