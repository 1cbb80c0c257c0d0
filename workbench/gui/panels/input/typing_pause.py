"""When what is being typed should go into the project."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget


class TypingPause(QObject):
    """`reached` comes after a pause, and at once before anything else could read the project:
    when the focus leaves, or a key is pressed that may be a command, such as Run or Save.
    """

    reached = Signal()

    def __init__(self, widget: QWidget, milliseconds: int) -> None:
        super().__init__(widget)
        self._timer = QTimer(self, singleShot=True, interval=milliseconds)
        self._timer.timeout.connect(self.reached)
        widget.installEventFilter(self)

    @property
    def pending(self) -> bool:
        return self._timer.isActive()

    def typed(self) -> None:
        self._timer.start()

    def cancel(self) -> None:
        self._timer.stop()

    def flush(self) -> None:
        if self.pending:
            self.cancel()
            self.reached.emit()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            held = event.modifiers() & Qt.KeyboardModifier.ControlModifier
            if held or Qt.Key.Key_F1 <= event.key() <= Qt.Key.Key_F12:
                self.flush()
        elif event.type() in (QEvent.Type.FocusOut, QEvent.Type.Leave):
            self.flush()
        return False
