"""Messages about generated code."""

from workbench.model.building import Code
from workbench.protocol.messages import Request
from workbench.protocol.runs import RunRef


class Generate(Request[list[Code]], frozen=True):
    """Generate code for the snapshot that a run's Build step gave."""

    run: RunRef
    number: int
