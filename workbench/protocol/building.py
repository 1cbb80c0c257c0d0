"""Messages about generated code."""

from workbench.model.building import GeneratedCode
from workbench.protocol.messages import Request
from workbench.protocol.runs import RunRef


class GenerateCode(Request[list[GeneratedCode]], frozen=True):
    """A request for the code of the snapshot that a run's Build step gave."""

    run: RunRef
    number: int
