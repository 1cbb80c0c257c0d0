"""Messages for reducing a module, and for trying steps on the reduced one."""

from msgspec import Struct

from workbench.model.pipeline import Call, Steps
from workbench.model.run import Status
from workbench.model.stored_module import StoredModule
from workbench.protocol.jobs import JobEnvironment
from workbench.protocol.messages import Request

REDUCING = "reduce a module"
"""The name of the ability."""


class ModuleOutline(Struct, frozen=True):
    """The facts about a module that the search needs.

    `size` counts its ops and statements, and `symbols` are the symbolic sizes of its inputs.
    `text` is the module as printed, without its weights, unless that is long.
    """

    size: int
    functions: tuple[str, ...]
    symbols: tuple[str, ...]
    weight_elements: int
    text: str | None


class OutlinedModule(Struct, frozen=True):
    """A stored module with its outline."""

    module: StoredModule
    outline: ModuleOutline


class ReductionInfo(Struct, frozen=True):
    """A reduction of the compiler's. One that `changes_sizes` keeps the ops, on less data."""

    activity: str
    changes_sizes: bool


class StepsOutcome(Struct, frozen=True):
    """The end of some steps: a `message` on their failure or ill-formed IR, or a `module`."""

    status: Status
    module: StoredModule | None = None
    message: str = ""
    changed: bool = True


class ListReductions(Request[tuple[ReductionInfo, ...]], frozen=True):
    """A request for the compiler's reductions. Other requests name one by its position here."""

    environment: JobEnvironment


class OutlineModule(Request[OutlinedModule], frozen=True):
    """A request for the outline of a module."""

    environment: JobEnvironment
    module: StoredModule


class CountEdits(Request[int], frozen=True):
    """A request for the number of edits that a reduction can make to a module."""

    environment: JobEnvironment
    module: StoredModule
    reduction: int
    executed: bool


class ApplyEdit(Request[OutlinedModule | None], frozen=True):
    """A request to make one of the counted edits. None if that gives no well-formed module."""

    edits: CountEdits
    position: int


class RunSteps(Request[StepsOutcome], frozen=True):
    """A request to run some steps on a module, and verify the result."""

    environment: JobEnvironment
    module: StoredModule
    steps: Steps
    instruments: tuple[Call, ...] = ()
