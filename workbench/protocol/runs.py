"""Messages about the catalogue, inputs, pipelines and their runs."""

from msgspec import Struct

from workbench.model.catalogue import Catalogue
from workbench.model.errors import UserError
from workbench.model.ir import Listing, Loaded, ModelInput, Packed
from workbench.model.pipeline import Steps
from workbench.model.project import CompilerName, Input, Project
from workbench.model.run import Failure, Remark, Run, Sample, Span, Status
from workbench.protocol.messages import Event, Request


class RunRef(Struct, frozen=True):
    """Enough to find a run's modules in a worker, or to make them again in a fresh one."""

    uid: str
    project: Project
    fingerprint: str
    input_digest: str
    snapshots: int
    versions: dict[str, str]
    reads: dict[str, str]

    @classmethod
    def of(cls, run: Run) -> "RunRef":
        """Refuses a run from a file: a worker would replay it, and so run what the file names."""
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


class Describe(Request[Catalogue], frozen=True):
    project: Project


class ListModelInputs(Request[tuple[ModelInput, ...]], frozen=True):
    input: Input
    compiler: CompilerName | None = None


class Load(Request[Loaded], frozen=True):
    project: Project


class ExpandPreset(Request[Steps], frozen=True):
    project: Project
    name: str


class WriteScript(Request[str], frozen=True):
    project: Project


class Ending(Struct, frozen=True):
    status: Status
    failure: Failure | None = None
    reads: dict[str, str] = {}


class Execute(Request[Ending], frozen=True):
    """Run a project. With `reuse`, start from what it shares with the worker's last run.

    The worker lets go of the modules of earlier runs, but for those in `keep`.
    """

    uid: str
    project: Project
    reuse: bool = False
    keep: tuple[str, ...] = ()


class Printed(Struct, frozen=True):
    """`functions` leaves out those that this worker has sent for the run before."""

    listings: dict[int, Listing]
    functions: list[Packed]


class PrintSnapshots(Request[Printed], frozen=True):
    """Print snapshots, and stop early if cancelled.

    With `seconds` it is idle work: it ends once that time is up, and never replays a run.
    """

    run: RunRef
    numbers: tuple[int, ...]
    seconds: float | None = None


class SaveModule(Request[None], frozen=True):
    run: RunRef
    number: int
    path: str


class Began(Event, frozen=True):
    """`clock` is the run's time now, which is past 0 when steps were reused."""

    fingerprint: str
    input_digest: str
    versions: dict[str, str]
    has_target: bool
    clock: float = 0.0


class SpanChanged(Event, frozen=True):
    """A span opened or closed. `log_size` is how much the worker had written by then."""

    span: Span
    log_size: int


class Reused(Event, frozen=True):
    """The run starts as the run `base` did, snapshot for snapshot."""

    base: str
    spans: list[Span]
    samples: list[Sample]
    warnings: list[Remark]


class Sampled(Event, frozen=True):
    sample: Sample


class Warned(Event, frozen=True):
    warning: Remark
