"""The list of which CPU rule took each kernel."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHeaderView, QPushButton, QTreeWidgetItem, QWidget

from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.function_names import FunctionNameDelegate
from workbench.gui.widgets.layouts import column
from workbench.gui.widgets.text import label, tooltip
from workbench.gui.widgets.text_table import TextTable
from workbench.model import wording
from workbench.model.cpu_rules import RuleOutcome, is_marked_scheduled, is_rule_step, rule_outcome

_MAX_ROWS = 7


class KernelRulesList(QWidget):
    """A list of the kernels and their rules, which is hidden unless a rule step is selected."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._outcomes: dict[str, RuleOutcome] = {}
        self._scheduled_earlier: list[str] = []
        self._listed: object = None
        self.summary = label(wrap=True)
        self.table = TextTable("Kernels and their rules", ["Kernel", "Rule"])
        self.table.setItemDelegateForColumn(0, FunctionNameDelegate(self.table))
        header = self.table.header()
        header.setStretchLastSection(False)
        self.explanation = label(wrap=True)
        self.open_button = QPushButton("Open Its Schedule")
        self.setLayout(column(self.summary, self.table, self.explanation, self.open_button))
        open_schedule = workspace.actions["trace.from-rule"].trigger
        self.open_button.clicked.connect(open_schedule)
        self.table.itemActivated.connect(lambda *_: open_schedule())
        self.table.currentItemChanged.connect(self._select)
        workspace.selected_ir.changed.connect(self.refresh)
        workspace.selection.entry_changed.connect(self.refresh)

    def refresh(self) -> None:
        selection, after = self._workspace.selection, self._workspace.selected_ir.after
        if selection.entry or selection.span is None or not is_rule_step(selection.span):
            after = None
        if after != self._listed:
            self._listed = after
            found = {n: rule_outcome(after.function(n)) for n in after.listing} if after else {}
            # Those that no rule took come first, since they are the slow ones.
            known = [(name, outcome) for name, outcome in found.items() if outcome]
            self._outcomes = dict(sorted(known, key=lambda pair: (pair[1].rule or "", pair[0])))
            unknown = (name for name, outcome in found.items() if outcome is None)
            self._scheduled_earlier = [
                name for name in unknown if after and is_marked_scheduled(after.function(name))
            ]
            self._fill()
        self.setVisible(bool(self._outcomes or self._scheduled_earlier))
        outcome = self._outcomes.get(selection.function or "")
        row = list(self._outcomes).index(selection.function or "") if outcome else -1
        with QSignalBlocker(self.table):
            self.table.setCurrentIndex(self.table.model().index(row, 0))
        self.explanation.setText(outcome.explanation if outcome else "")
        self.explanation.setVisible(outcome is not None and outcome.rule is None)
        self.open_button.setEnabled(outcome is not None)

    def _fill(self) -> None:
        outcomes, table = self._outcomes, self.table
        items = table.fill((name, outcome.rule or "none") for name, outcome in outcomes.items())
        for item, (name, outcome) in zip(items, outcomes.items(), strict=True):
            item.setToolTip(0, tooltip(name))
            item.setToolTip(1, tooltip(outcome.explanation))
        table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        rows = min(len(items), _MAX_ROWS) * table.sizeHintForRow(0)
        table.setFixedHeight(table.header().sizeHint().height() + rows + 2)
        taken = sum(outcome.rule is not None for outcome in outcomes.values())
        total = wording.plural(len(outcomes), "kernel")
        lines = [f"The rules scheduled {taken} of {total}."] if outcomes else []
        if self._scheduled_earlier:
            lines.append(f"Scheduled by an earlier step: {', '.join(self._scheduled_earlier)}.")
        self.summary.setText("\n".join(lines))

    def _select(self, item: QTreeWidgetItem | None) -> None:
        if item:
            self._workspace.selection.set_function(item.text(0))
