"""Requests that profile a deployable build, and time its input in another runtime."""

from workbench.model.evaluation import CheckResult
from workbench.model.performance import ModelProfile, RuntimeLatency
from workbench.protocol.jobs import BuildSpec, Workload
from workbench.protocol.messages import Request


class ProfileBuild(Request[ModelProfile], frozen=True):
    """A request to time a build and its kernel calls. `with_code` adds their TIR and assembly."""

    spec: BuildSpec
    check: CheckResult
    with_code: bool


class TimeReferenceRuntime(Request[RuntimeLatency | None], frozen=True):
    """A request to time a model file in its own runtime. The reply is None if it has none."""

    workload: Workload
    threads: int
