"""Messages of the Python prompt in the worker."""

from msgspec import Struct

from workbench.protocol.messages import Request
from workbench.protocol.runs import RunRef


class Prompt(Struct, frozen=True):
    """A namespace, by its `uid`, in which `mod` starts as a snapshot of a run."""

    uid: str
    run: RunRef
    number: int


class Interpret(Request[bool], frozen=True):
    """Run statements. Output comes as the log. The reply is whether the namespace was new."""

    prompt: Prompt
    source: str


class Complete(Request[tuple[str, ...]], frozen=True):
    """The names that start with `word`, which may have dots in it."""

    prompt: Prompt
    word: str
