"""Messages for making a bug report that holds none of the user's data."""

from msgspec import Struct

from workbench.model.project import Input, Project
from workbench.protocol.messages import Request


class PublicModule(Struct, frozen=True):
    """A module in forms that are safe to post.

    `text` is its printed IR, which holds no tensors. `copy` is a file with random values in place
    of its weights and no folders in its source locations, or None if it has neither.
    """

    text: str
    copy: Input | None


class Anonymize(Request[PublicModule], frozen=True):
    """A request for a copy of the input that is safe to post. The copy is written to `folder`."""

    project: Project
    folder: str
