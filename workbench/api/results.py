"""The results of the use cases.

Each attribute is a key of the command's JSON; `pass_` is `pass`.
"""

from msgspec import UNSET, Struct, UnsetType, field

from workbench.model.diagnosis import FaultStage, FrameworkNode, Kind, ReducedSize
from workbench.model.evaluation import CheckResult, Spread
from workbench.model.gating import Reason
from workbench.model.pipeline import StepPath
from workbench.model.run import Outcome, Role, Status


class FailureResult(Struct, frozen=True, omit_defaults=True):
    """The failure of a pipeline or a build. `step` is a path of indexes into the pipeline."""

    pass_: str | None = field(name="pass")
    step: StepPath | None
    message: str
    log: str
    traceback: str
    function: str | None
    instrument: str | None = None
    rule: str | None = None


class PassResult(Struct, frozen=True):
    """One pass that a run reached."""

    id: str | None
    name: str
    depth: int
    seconds: float
    outcome: Outcome
    reason: Reason | None
    role: Role


class SampleResult(Struct, frozen=True):
    """A point of an instrument's series. `pass_` indexes the run's `passes`."""

    series: str
    unit: str
    time: float
    value: float
    pass_: int | None = field(name="pass")


class RunResult(Struct, frozen=True):
    """The result of `run`."""

    status: Status
    seconds: float
    failure: FailureResult | None
    passes: tuple[PassResult, ...]
    warnings: tuple[str, ...]
    samples: tuple[SampleResult, ...]


class SuspectResult(Struct, frozen=True):
    """A step that may be the one that changes the result."""

    step: StepPath | None
    pass_: str | None = field(name="pass")


class UncheckedResult(Struct, frozen=True):
    """A step whose result was not checked, or not independently."""

    step: StepPath | None
    pass_: str | None = field(name="pass")
    reason: str


class PlaceResult(Struct, frozen=True):
    """The line of a function that a message points to, as printed before or after the pass."""

    function: str
    line: int | None
    after: bool


class DiagnoseResult(Struct, frozen=True):
    """The result of `diagnose`."""

    kind: Kind
    stage: FaultStage | None
    culprit: str | None
    step: StepPath | None
    node: FrameworkNode | None
    minimal: tuple[str, ...]
    minimal_pipeline: str | None
    not_checked: tuple[UncheckedResult, ...]
    message: str
    suspects: tuple[SuspectResult, ...]
    place: PlaceResult | None
    dropped_functions: tuple[str, ...]
    reduced: ReducedSize | None
    cures: tuple[str, ...]
    rules_to_leave_out: tuple[str, ...]
    failure: FailureResult | None
    builds: int
    notes: tuple[str, ...]


class BuildResult(Struct, frozen=True):
    """The result of `build`. `library` is None if nothing was written."""

    status: Status
    failure: FailureResult | None
    library: str | None
    check: CheckResult


class KernelResult(Struct, frozen=True):
    """One kernel. `seconds` is for all of its calls in one run of the model."""

    name: str
    calls: int
    seconds: float
    share: float


class VariantResult(Struct, frozen=True):
    """One row of `worth`: the pipeline as it is, or with the step `off` switched off.

    A variant with an `error` was not timed, and lacks the attributes after `check`.
    """

    off: str | None
    step: StepPath | None
    error: str | None
    check: CheckResult
    latency: Spread | UnsetType = UNSET
    compile_time: Spread | UnsetType = UNSET
    kernel_calls: int | UnsetType = UNSET
    run_by_build: bool | UnsetType = UNSET
    kernels: tuple[KernelResult, ...] | UnsetType = UNSET
