"""Messages about the catalogue, inputs, pipelines and their runs."""

from msgspec import Struct

from workbench.model.catalogue import Catalogue
from workbench.model.errors import UserError
from workbench.model.ir import InputSummary, Listing, ModelInput, PackedFunction
from workbench.model.pipeline import Steps
from workbench.model.project import CompilerName, Input, Project
from workbench.model.run import Failure, Remark, Run, Sample, Span, Status
from workbench.protocol.messages import Event, Request


class RunRef(Struct, frozen=True):
    """A reference that finds a run's modules in a worker, or makes them again in a fresh one."""

    uid: str
    project: Project
    fingerprint: str
    input_digest: str
    snapshots: int
    versions: dict[str, str]
    reads: dict[str, str]

    @classmethod
    def of(cls, run: Run) -> "RunRef":
        """The reference to a run.

        A run from a file is refused, since a worker would replay it and so execute what the file
        names.
        """
        if run.file:
            raise UserError(
                f"This needs the module itself, and {run.file.name} holds only printed IR. "
                "Restore the run's settings from History, and run it again."
            )
        return cls(
            run.uid,
            run.project,
            run.fingerprint,
            run.input_digest,
            run.snapshots,
            run.versions,
            run.reads,
        )


class DescribeCompiler(Request[Catalogue], frozen=True):
    """A request for the compiler's catalogue, with what the project's plugins add."""

    project: Project


class ListModelInputs(Request[tuple[ModelInput, ...]], frozen=True):
    """A request for the inputs that a model file declares."""

    input: Input
    compiler: CompilerName | None = None


class LoadInput(Request[InputSummary], frozen=True):
    """A request to load a project's input."""

    project: Project


class ExpandPreset(Request[Steps], frozen=True):
    """A request for the steps of a stock pipeline."""

    project: Project
    name: str


class WriteScript(Request[str], frozen=True):
    """A request for the project as a stand-alone Python script."""

    project: Project


class RunOutcome(Struct, frozen=True):
    """The way that a run ended."""

    status: Status
    failure: Failure | None = None
    reads: dict[str, str] = {}


class RunPipeline(Request[RunOutcome], frozen=True):
    """A request to run a project.

    With `reuse`, the run starts from what it shares with the worker's last run.

    The worker lets go of the modules of earlier runs, but for those in `keep`.
    """

    uid: str
    project: Project
    reuse: bool = False
    keep: tuple[str, ...] = ()


class Printed(Struct, frozen=True):
    """The snapshots that were printed for one request.

    `functions` leaves out those that this worker has sent for the run before.
    """

    listings: dict[int, Listing]
    functions: list[PackedFunction]


class PrintSnapshots(Request[Printed], frozen=True):
    """A request to print snapshots, which stops early if it is cancelled.

    With `seconds` it is idle work: it ends once that time is up, and never replays a run.
    """

    run: RunRef
    numbers: tuple[int, ...]
    seconds: float | None = None


class SaveModule(Request[None], frozen=True):
    """A request to write a snapshot to a file."""

    run: RunRef
    number: int
    path: str


class RunStarted(Event, frozen=True):
    """The event that a run has started.

    `clock` is the run's time now, which is past 0 when steps were reused.
    """

    fingerprint: str
    input_digest: str
    versions: dict[str, str]
    has_target: bool
    clock: float = 0.0


class SpanChanged(Event, frozen=True):
    """The event that a span opened or closed. `log_size` is how much the worker had written."""

    span: Span
    log_size: int


class Reused(Event, frozen=True):
    """The event that the run starts as the run `base` did, snapshot for snapshot."""

    base: str
    spans: list[Span]
    samples: list[Sample]
    warnings: list[Remark]


class Sampled(Event, frozen=True):
    """The event that an instrument took a sample."""

    sample: Sample


class Warned(Event, frozen=True):
    """The event that a pass or an instrument gave a warning."""

    warning: Remark
