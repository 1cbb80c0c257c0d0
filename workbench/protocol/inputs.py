"""Messages of the source editor and the Builder."""

from workbench.model.builder.blueprint import Node, Preview
from workbench.model.project import Project
from workbench.protocol.messages import Request


class PrintInput(Request[str], frozen=True):
    """The input as text that loads again, constants included. Refused over `limit` bytes."""

    project: Project
    limit: int


class ListOperators(Request[dict[str, str]], frozen=True):
    pass


class PreviewBlueprint(Request[Preview], frozen=True):
    root: Node
