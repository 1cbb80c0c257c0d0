"""The result of `tune`. Each attribute is a key of the command's JSON."""

from msgspec import Struct

from workbench.api.results import FailureResult
from workbench.model.evaluation import CheckResult, Spread
from workbench.model.run import Status
from workbench.model.tuning import FailureCause


class TunedKernelResult(Struct, frozen=True):
    """One kernel, with the seconds of one call. They are None if it cannot be timed alone."""

    name: str
    trials: int
    before: float | None
    after: float | None
    note: str


class TuneResult(Struct, frozen=True):
    """The result of `tune`. The latencies are None if the untuned model fails or is wrong.

    `trials` counts this call's candidates, those in `failed_trials` too.
    """

    status: Status
    failure: FailureResult | None
    trials: int
    failed_trials: dict[FailureCause, int]
    latency_before: Spread | None
    latency_after: Spread | None
    check: CheckResult
    kernels: tuple[TunedKernelResult, ...]
    notes: tuple[str, ...]
