"""Opens a callee, and goes back to the line that called it."""

from PySide6.QtWidgets import QWidget

from workbench.gui.state.selection import Selection, SelectionState
from workbench.gui.widgets.keys import bind


class CallerStack:
    """The places from which callees were opened in one view. Backspace in the view goes back."""

    def __init__(self, view: QWidget, selection: Selection) -> None:
        self._selection = selection
        self._callers: list[SelectionState] = []
        selection.span_changed.connect(self._callers.clear)
        bind(view, "Backspace", self.go_back)

    def open(self, function: str) -> None:
        self._callers.append(self._selection.state)
        self._selection.set_function(function)

    def go_back(self) -> None:
        if self._callers:
            caller = self._callers.pop()
            self._selection.set_place(caller.function, caller.line, caller.line_is_after)
