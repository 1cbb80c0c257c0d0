"""Messages of the source editor and the Builder."""

from workbench.model.builder.blueprint import BlueprintNode, BlueprintPreview
from workbench.model.project import Project
from workbench.protocol.messages import Request


class PrintInput(Request[str], frozen=True):
    """A request for the input as text that loads again, constants included.

    It is refused if the text is over `limit` bytes.
    """

    project: Project
    limit: int


class ListOperators(Request[dict[str, str]], frozen=True):
    """A request for the operators that the Builder offers."""


class PreviewBlueprint(Request[BlueprintPreview], frozen=True):
    """A request for the module that a blueprint builds."""

    root: BlueprintNode
