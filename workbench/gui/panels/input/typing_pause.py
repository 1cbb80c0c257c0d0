"""Decides when typed text is committed to the project."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget


class TypingPause(QObject):
    """A timer that says when typed text should go into the project.

    `reached` comes after a pause, and at once before anything else could read the project:
    when the focus leaves, or a key is pressed that may be a command, such as Run or Save.

    `pending_changed` gives True at every key, and False once the text is taken or given up.
    """

    reached = Signal()
    pending_changed = Signal(bool)

    def __init__(self, widget: QWidget, milliseconds: int) -> None:
        super().__init__(widget)
        self._timer = QTimer(self, singleShot=True, interval=milliseconds)
        self._timer.timeout.connect(self._reach)
        widget.installEventFilter(self)

    @property
    def pending(self) -> bool:
        return self._timer.isActive()

    def typed(self) -> None:
        self._timer.start()
        self.pending_changed.emit(True)

    def cancel(self) -> None:
        if self.pending:
            self._timer.stop()
            self.pending_changed.emit(False)

    def flush(self) -> None:
        if self.pending:
            self._reach()

    def _reach(self) -> None:
        self._timer.stop()
        self.reached.emit()
        self.pending_changed.emit(False)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            held = event.modifiers() & Qt.KeyboardModifier.ControlModifier
            if held or Qt.Key.Key_F1 <= event.key() <= Qt.Key.Key_F12:
                self.flush()
        elif event.type() in (QEvent.Type.FocusOut, QEvent.Type.Leave):
            self.flush()
        return False
