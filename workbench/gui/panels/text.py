"""The IR as text, before or after the selected pass."""

from PySide6.QtWidgets import QButtonGroup

from workbench.gui.panel import Panel
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.buttons import action_button, toggle_button
from workbench.gui.widgets.callers import CallerStack
from workbench.gui.widgets.find import FindBar
from workbench.gui.widgets.ir_view import IRView
from workbench.gui.widgets.keys import bind
from workbench.gui.widgets.layouts import ContentOrHint, column, row


class TextPanel(Panel):
    """The panel that shows the IR as text, before or after the selected pass."""

    title = "Text"
    area = "view"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.view = IRView("IR text")
        self.finder = FindBar(self.view, self)
        self.body = ContentOrHint(self.view)
        self.before = toggle_button("Before")
        self.after = toggle_button("After", checked=True)
        self._wants_after = True
        self._function: str | None = None
        sides = QButtonGroup(self)
        sides.addButton(self.before, 0)
        sides.addButton(self.after, 1)
        sides.idClicked.connect(self._choose_side)
        compact, wrap = workspace.actions["view.compact"], workspace.actions["view.wrap"]
        self.view.set_compact(compact.isChecked())
        self.view.set_wrapping(wrap.isChecked())
        compact.toggled.connect(self.view.set_compact)
        wrap.toggled.connect(self.view.set_wrapping)
        bind(self.view, "C", compact.trigger)
        bind(self.view, "W", wrap.trigger)
        self._callers = CallerStack(self.view, workspace.selection)
        self.view.callee_clicked.connect(self._callers.open)
        switches = action_button(wrap), action_button(compact)
        bar = row(self.before, self.after, None, self.finder, *switches, margin=1, spacing=2)
        self.setLayout(column(bar, self.body, spacing=0))
        self.view.cursorPositionChanged.connect(self._publish_line)
        workspace.selection.line_changed.connect(self._side_of_line)
        self.follow(workspace.selected_ir.changed, workspace.selection.line_changed)

    def refresh(self) -> None:
        selected_ir, selection = self.workspace.selected_ir, self.workspace.selection
        after = self._wants_after and (selected_ir.after is not None or selected_ir.before is None)
        self.after.setEnabled(selected_ir.after is not None or selected_ir.before is None)
        (self.after if after else self.before).setChecked(True)
        side = selected_ir.after if after else selected_ir.before
        function = side.function(selection.function) if side else None
        if side is None or function is None:
            absent = f"There is no {selection.function or 'function'} in the IR "
            self.body.set_hint(selected_ir.hint or f"{absent}({side.point.label if side else ''}).")
            return
        self.body.set_hint(None)
        self.view.show_function(
            function, side.listing, keep_scroll=selection.function == self._function
        )
        line = selection.line if selection.line_is_after == after else None
        if line and line != self.view.line and line <= function.text.count("\n") + 1:
            self.view.go_to(line)
        self._function = selection.function

    def _choose_side(self, after: int) -> None:
        self._wants_after = bool(after)
        self.refresh()

    def _side_of_line(self) -> None:
        selection = self.workspace.selection
        if selection.line and self.workspace.selected_ir.after:
            self._wants_after = selection.line_is_after

    def _publish_line(self) -> None:
        if not self.view.loading:
            self.view.mark_lines("line", [self.view.line], "info-fill")
            self.workspace.selection.set_line(self.view.line, self.after.isChecked())
