"""Keys that work only in one part of the window."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QWidget


def bind(scope: QWidget, keys: str, do: Callable[[], object]) -> None:
    """They work while `scope`, or anything in it, has the focus."""
    context = Qt.ShortcutContext.WidgetWithChildrenShortcut
    QShortcut(QKeySequence(keys), scope, context=context).activated.connect(lambda: do())


def bind_find(scope: QWidget, field: QLineEdit, step: Callable[[int], object]) -> None:
    """Ctrl+F goes to the field. Enter there and F3 call `step` with 1, and Shift+F3 with -1."""

    def focus() -> None:
        field.setFocus(Qt.FocusReason.ShortcutFocusReason)
        field.selectAll()

    bind(scope, "Ctrl+F", focus)
    bind(scope, "F3", lambda: step(1))
    bind(scope, "Shift+F3", lambda: step(-1))
    field.returnPressed.connect(lambda: step(1))
