"""Short notes under the pipeline's steps, which any feature can add."""

from collections.abc import Mapping
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal


class StepNote(NamedTuple):
    """A few words that are shown under a step of the pipeline."""

    text: str
    tone: str


class StepNotes(QObject):
    """The notes under the pipeline's steps."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._placed: dict[str, Mapping[str, StepNote]] = {}

    def place(self, owner: str, notes: Mapping[str, StepNote]) -> None:
        """Replace the notes of `owner`. They are by the step's uid."""
        if self._placed.get(owner, {}) != notes:
            self._placed[owner] = notes
            self.changed.emit()

    def on(self, uid: str) -> StepNote | None:
        notes = [own[uid] for own in self._placed.values() if uid in own]
        if not notes:
            return None
        tone = "error" if any(note.tone == "error" for note in notes) else notes[0].tone
        return StepNote("; ".join(note.text for note in notes), tone)
