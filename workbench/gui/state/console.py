"""The state of the console, which runs statements in the worker."""

from collections.abc import Callable
from typing import Literal

from PySide6.QtCore import QObject, Signal

from workbench.gui.state.core import CoreState
from workbench.gui.state.selection import SnapshotPoint
from workbench.gui.state.waiting import Activity
from workbench.model.errors import UserError
from workbench.model.pipeline import new_uid
from workbench.protocol.console import Complete, ConsoleNamespace, Interpret
from workbench.protocol.messages import Event, Logged
from workbench.protocol.runs import RunRef

Voice = Literal["user", "python", "workbench"]


class ConsoleSession(QObject):
    """The session with the worker's Python prompt.

    `wrote` gives a Voice and its text. `point` is what `mod` started as.
    """

    wrote = Signal(str, str)
    changed = Signal()

    def __init__(self, core: CoreState) -> None:
        super().__init__(core)
        self.point: SnapshotPoint | None = None
        self._core = core
        self._prompt: ConsoleNamespace | None = None
        self._used = False
        core.document.replaced.connect(self._close)

    def open(self, point: SnapshotPoint) -> None:
        """Start a new namespace."""
        self._prompt = ConsoleNamespace(new_uid(), RunRef.of(point.run), point.number)
        self.point, self._used = point, False
        self.changed.emit()
        self.wrote.emit("workbench", f"mod is the IR {point.label}.")

    def send(self, source: str) -> None:
        core, prompt = self._core, self._checked_prompt()
        output: list[str] = []

        def hear(event: Event) -> None:
            if isinstance(event, Logged):
                output.append(event.text)

        def settle(outcome: bool | UserError) -> None:
            if outcome is True and self._used:
                self.wrote.emit("workbench", "The worker was restarted, so only mod is left.")
            self._used |= prompt is self._prompt
            if output:
                self.wrote.emit("python", "".join(output).rstrip("\n"))
            if isinstance(outcome, UserError):
                self.wrote.emit("workbench", str(outcome))

        self.wrote.emit("user", source)
        task = core.compiler_client.worker.submit(
            Interpret(prompt, source), hear, prompt.run.project.limits
        )
        core.background.when(task, settle, settle, Activity("Running the console", task.stop))

    def complete(self, word: str, offer: Callable[[tuple[str, ...]], object]) -> None:
        task = self._core.compiler_client.worker.submit(Complete(self._checked_prompt(), word))
        self._core.background.when(task, offer)

    def _checked_prompt(self) -> ConsoleNamespace:
        if self._prompt is None:
            raise UserError("The console has no IR yet. Choose Run > Console at This Step.")
        return self._prompt

    def _close(self) -> None:
        self.point = self._prompt = None
        self.changed.emit()
