"""Messages of the Python prompt in the worker."""

from msgspec import Struct

from workbench.protocol.messages import Request
from workbench.protocol.runs import RunRef


class ConsoleNamespace(Struct, frozen=True):
    """A namespace, by its `uid`, in which `mod` starts as a snapshot of a run."""

    uid: str
    run: RunRef
    number: int


class Interpret(Request[bool], frozen=True):
    """A request to run statements.

    Output comes as the log. The reply is whether the namespace was new.
    """

    prompt: ConsoleNamespace
    source: str


class Complete(Request[tuple[str, ...]], frozen=True):
    """A request for the names that start with `word`, which may have dots in it."""

    prompt: ConsoleNamespace
    word: str
