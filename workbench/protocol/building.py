"""Messages about generated code."""

from workbench.model.building import GeneratedCode
from workbench.model.project import Project
from workbench.model.stored_module import StoredModule
from workbench.protocol.messages import Request
from workbench.protocol.runs import RunRef


class GenerateCode(Request[list[GeneratedCode]], frozen=True):
    """A request for the code of the snapshot that a run's Build step gave."""

    run: RunRef
    number: int


class StoreLoweredModule(Request[StoredModule], frozen=True):
    """A request to store the whole module as it is at a point inside a run's Build step.

    `numbers` are the snapshots of the step's input, and of each pass's result up to that point.
    """

    run: RunRef
    numbers: tuple[int, ...]
    store: str


class WhyNotRunnable(Request[str | None], frozen=True):
    """A request for the reason, if any, that code for a project's target cannot run here."""

    project: Project
