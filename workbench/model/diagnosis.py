"""The results of a diagnosis, and of trying a pass."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec import Struct

from workbench.model.errors import UserError
from workbench.model.project import Project
from workbench.model.run import Run, Span, Status

EVALUATION = "build and run a module"
"""The ability that checking results, reproducers and timing need."""

MAX_ARRAY_BYTES = 4_000_000_000
"""The limit on the user's file of inputs, packed and unpacked."""

NOT_INDEPENDENT = (
    "It is not independently checked: building any stage runs this pass too. Give expected "
    "outputs with the inputs to check it."
)

Kind = Literal[
    "none",
    "error",
    "crash",
    "timeout",
    "out-of-memory",
    "ill-formed",
    "wrong-result",
    "inconclusive",
    "bad-input",
]
FAULTS: tuple[Kind, ...] = (
    "error",
    "crash",
    "timeout",
    "out-of-memory",
    "ill-formed",
    "wrong-result",
)
FAILURE_KINDS: dict[Status, Kind] = {
    "error": "error",
    "crash": "crash",
    "timeout": "timeout",
    "out-of-memory": "out-of-memory",
}
"""The kind of fault for each way in which a run can fail."""

FaultStage = Literal["import", "pipeline", "lowering", "codegen"]
"""Where a fault lies: in the importer, the user's steps, the passes that building runs after
those, or code generation."""


def parse_size(text: str) -> tuple[str, int]:
    """A symbolic dimension and its size, from `n=32`."""
    found = re.fullmatch(r"\s*([^=]+?)\s*=\s*(\d{1,9})\s*", text)
    if not found:
        raise UserError(f"A size is a name and a number, such as n=32; not {text[:200]}.")
    return found[1], int(found[2])


class UncheckedPass(NamedTuple):
    """A pass whose result was not checked, and why not."""

    span: Span
    reason: str


class MessageLocation(NamedTuple):
    """The function and the line that a message points to, as printed before or after the pass."""

    function: str
    line: int | None
    after: bool


class FrameworkNode(Struct, frozen=True):
    """A node of an ONNX or PyTorch graph. `op` is the framework's own name, such as `Resize`."""

    name: str
    op: str


class NodeError(Struct, frozen=True):
    """The relative error of a node's result, against its framework's, from all nodes up to it.

    `variable` holds the result in the imported module.
    """

    node: FrameworkNode
    error: float
    variable: str | None = None


class ReducedSize(Struct, frozen=True):
    """The number of ops and statements in the input, and in the reproducer's module."""

    before: int
    after: int


class Reproducer(NamedTuple):
    """A script or a test that shows a fault. `output` is how the script ended when it was run.

    `data` is the file of arrays that it reads. If `public`, it holds none of the user's data.
    """

    text: str
    output: str
    data: bytes | None = None
    public: bool = False


@dataclass
class Diagnosis:
    """The result of diagnosing a project.

    `stage` applies only if `kind` is one of FAULTS. `node` is the first that is imported wrongly.
    `culprit` is a span of `run`. A wrong result has `suspects` in its place when the stages
    between the last right one and the first wrong one could not be checked.

    `minimal` is the smallest pipeline found with the same fault on the whole input. `reduced_text`
    is the smallest module, unless it is long, and `dropped` the input's functions that it lacks.
    `builds` counts those that locating the fault took. `cures` are ids of passes
    that let the culprit succeed. `caveats` are short sentences for the headline, on what weakened
    the check.
    """

    run: Run
    kind: Kind
    message: str
    culprit: Span | None = None
    stage: FaultStage = "pipeline"
    crashes_when_run: bool = False
    """Whether a step's wrong result is that the built module dies."""
    node: FrameworkNode | None = None
    node_errors: tuple[NodeError, ...] = ()
    suspects: list[Span] = field(default_factory=list)
    place: MessageLocation | None = None
    not_checked: list[UncheckedPass] = field(default_factory=list)
    builds: int = 0
    minimal: Project | None = None
    dropped: tuple[str, ...] = ()
    reduced: ReducedSize | None = None
    reduced_text: str | None = None
    reproducer: Reproducer | None = None
    test: Reproducer | None = None
    cures: list[str] = field(default_factory=list)
    rules_to_leave_out: tuple[str, ...] = ()
    """The DLight rules without which the culprit succeeds."""
    notes: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)

    @property
    def shows_in_build(self) -> bool:
        """Whether it takes the deployable build of the pipeline's result to show the fault."""
        return self.stage != "pipeline" or self.crashes_when_run


Effect = Literal["changes", "nothing", "fails"]


class PassTrial(Struct, frozen=True):
    """The result of trying a pass on a module. Leaving it ill-formed counts as failing."""

    effect: Effect
    message: str = ""
