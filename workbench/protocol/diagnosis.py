"""Messages for verifying the snapshots of a run, and for reducing and reproducing a fault."""

from msgspec import Struct

from workbench.model.diagnosis import Kind
from workbench.model.project import Input, Project
from workbench.protocol.jobs import Mismatch
from workbench.protocol.messages import Request
from workbench.protocol.runs import RunRef


class IllFormedSnapshot(Struct, frozen=True):
    """A snapshot that the verifier rejects, and why."""

    number: int
    message: str


class Verify(Request[IllFormedSnapshot | None], frozen=True):
    """A request to find the first of these snapshots that is ill-formed."""

    run: RunRef
    numbers: tuple[int, ...]


class ListCalls(Request[dict[str, tuple[str, ...]]], frozen=True):
    """A request for each function of the input, with those that it refers to."""

    project: Project


class ExtractFunctions(Request[Input], frozen=True):
    """A request to write some of the input's functions into a folder, as an input of their own."""

    project: Project
    functions: tuple[str, ...]
    folder: str


class ReproducerScript(Struct, frozen=True):
    """A script that reproduces a fault.

    `sign` is in the script's output when it fails for the right reason.
    """

    text: str
    sign: str


class WriteReproducer(Request[ReproducerScript], frozen=True):
    """A request for a script that reproduces a fault.

    For a wrong result, `mismatch` is what showed it, against a reference that was `outside`.
    """

    project: Project
    kind: Kind
    summary: str
    store: str
    mismatch: Mismatch | None = None
    outside: bool = False
