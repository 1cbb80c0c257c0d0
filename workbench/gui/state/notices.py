"""The window's messages to the user. None of them is modal."""

import logging
from collections.abc import Callable
from typing import Literal, NamedTuple

from PySide6.QtCore import QObject, Signal

from workbench.model.errors import UserError
from workbench.runner.task import was_stopped


class Notice(NamedTuple):
    """A message to the user that stands above the panels.

    `offers` are buttons, by their text. Pressing one withdraws the notice.
    """

    text: str
    level: Literal["info", "warning", "error"] = "info"
    offers: tuple[tuple[str, Callable[[], object]], ...] = ()
    detail: str = ""


class Notices(QObject):
    """The notices above the panels, one for each topic, until withdrawn or dismissed."""

    changed = Signal()
    said = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.standing: dict[str, Notice] = {}

    def say(self, text: str) -> None:
        """Show a temporary message in the status bar."""
        logging.getLogger(__name__).info("%s", text)
        self.said.emit(text)

    def post(self, topic: str, notice: Notice) -> None:
        logging.getLogger(__name__).info("%s", f"{notice.text}\n{notice.detail[-4000:]}".strip())
        self.standing[topic] = notice
        self.changed.emit()

    def withdraw(self, *topics: str) -> None:
        if [topic for topic in topics if self.standing.pop(topic, None)]:
            self.changed.emit()

    def error(self, error: UserError, topic: str = "error") -> None:
        if was_stopped(error):
            self.say("Stopped.")
        elif all(other.text != str(error) for t, other in self.standing.items() if t != topic):
            self.post(topic, Notice(str(error), "error", detail=error.detail))
