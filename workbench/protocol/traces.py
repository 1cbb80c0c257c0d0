"""Messages about schedule traces. Each holds all that it needs, so any worker can answer it."""

from workbench.model.project import Project
from workbench.model.traces.replay import Functions, Primitive, Replay, Setup, Step
from workbench.model.traces.trace import Trace
from workbench.protocol.messages import Request
from workbench.protocol.runs import RunRef


class InputFunctions(Request[Functions], frozen=True):
    project: Project


class SnapshotFunctions(Request[Functions], frozen=True):
    run: RunRef
    number: int


class WorkloadFunctions(Request[Functions], frozen=True):
    stored: str


class MatchWorkloads(Request[dict[int, str]], frozen=True):
    project: Project
    stored: dict[int, str]


class ListPrimitives(Request[tuple[Primitive, ...]], frozen=True):
    pass


class ReplayTrace(Request[Replay], frozen=True):
    """Each step is put in the `beacon` before it is tried."""

    setup: Setup
    beacon: str


class ShowStep(Request[Step], frozen=True):
    setup: Setup
    index: int


class Compose(Request[Trace], frozen=True):
    setup: Setup
    position: int
    primitive: str
    arguments: dict[str, str]


class SaveScheduled(Request[None], frozen=True):
    """With a `project`, the file also holds the rest of that project's input."""

    setup: Setup
    path: str
    project: Project | None = None


class Vary(Request[Trace], frozen=True):
    setup: Setup
    target: str
