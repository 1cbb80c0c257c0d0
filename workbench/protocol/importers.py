"""Requests that check the import of an ONNX or PyTorch model against its framework."""

from typing import Literal

from msgspec import Struct

from workbench.model.diagnosis import FrameworkNode, NodeError
from workbench.protocol.diagnosis import ReproducerScript
from workbench.protocol.jobs import BuildSpec, ExpectedOutputs, JobEnvironment, Workload
from workbench.protocol.messages import Request


class ModelSummary(Struct, frozen=True):
    """The nodes of a model, in order. `open_inputs` have a symbolic size that could be fixed."""

    nodes: tuple[FrameworkNode, ...]
    is_valid: bool
    open_inputs: tuple[str, ...]


class ImportFinding(Struct, frozen=True):
    """The explanation of a difference between an imported model and its framework.

    `wrong`: the node at `index` is wrong, or one that could not be found. `rounding`: every node
    is right on the values that it gets. `drops-nan`: the node turns NaN into a number, on inputs
    that were made to be unusual. `undefined`: the framework's runtimes disagree on the node.
    `bad-outputs`: the user's expected outputs are not the model's.

    `runtime` showed it on the set of inputs `sample`. `variable` holds the node's result in the
    imported module, and `errors` has the error after each node.
    """

    cause: Literal["wrong", "rounding", "drops-nan", "undefined", "bad-outputs"]
    message: str
    sample: int = 0
    runtime: str | None = None
    index: int | None = None
    variable: str | None = None
    errors: tuple[NodeError, ...] = ()


class NodeTrial(Struct, frozen=True):
    """The phase in which some nodes of a model failed, if any. `variable` is the last one's."""

    phase: Literal["import", "verify", "build", "run", "crash"] | None
    message: str = ""
    variable: str | None = None


class NodeScript(Struct, frozen=True):
    """A reproducer of a wrong import, and the number of nodes in its model."""

    script: ReproducerScript
    nodes: int


class DescribeModel(Request[ModelSummary], frozen=True):
    """A request for the nodes of the input, which is a model file."""

    environment: JobEnvironment


class TryNodes(Request[NodeTrial], frozen=True):
    """A request to import the model's first `count` nodes, and verify the IR.

    With a `workload` they are also built, and run on its set of inputs number `sample`.
    """

    environment: JobEnvironment
    count: int
    workload: Workload | None = None
    sample: int = 0


class ExplainMismatch(Request[ImportFinding | None], frozen=True):
    """A request to find why the input's build does not give `expected`, node by node.

    The reply is None if the input is no framework's model.
    """

    spec: BuildSpec
    expected: ExpectedOutputs


class CheckImport(Request[ImportFinding | None], frozen=True):
    """A request to compare the input's build with its framework, on all sets of inputs but some."""

    spec: BuildSpec
    skipped: tuple[int, ...]


class WriteNodeReproducer(Request[NodeScript], frozen=True):
    """A request for a script that imports one node, and fails while that is done wrongly.

    `with_ancestors` adds the nodes that feed it. With `seeded`, large arrays are random. Without a
    `workload`, the script only imports and verifies.
    """

    environment: JobEnvironment
    index: int
    summary: str
    seeded: bool
    with_ancestors: bool
    workload: Workload | None = None
    sample: int = 0
    runtime: str | None = None
