"""The tree that was executed: spans of time, one for each pass that was reached."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from workbench.model.building import BUILD, without_build
from workbench.model.gating import PassInfoFields, Reason
from workbench.model.ir import SnapshotArchive
from workbench.model.performance import ModelProfile
from workbench.model.pipeline import StepPath, new_uid, path_of
from workbench.model.project import Context, Project

Status = Literal["running", "ok", "error", "crash", "timeout", "out-of-memory", "cancelled"]
Outcome = Literal["running", "changed", "unchanged", "skipped", "failed"]
Role = Literal["step", "required", "inner", "foreign"]
"""Why a pass ran: it is a step; a step requires it; another pass ran it on the user's module;
or another pass ran it on some other module, as FoldConstant does to compile a kernel."""


class Span(Struct, frozen=True, array_like=True, gc=False):
    """One pass. `start` and `end` are wall time since the run began; `seconds` leaves out hooks.

    `step` is the uid of the step that it is or belongs to. `before` and `after` number the run's
    snapshots, of which 0 is the input. `note` holds the error of a failure that TVM swallowed.
    """

    index: int
    parent: int | None
    depth: int
    name: str
    id: str | None
    role: Role
    step: str | None
    start: float
    before: int
    outcome: Outcome = "running"
    end: float | None = None
    seconds: float = 0.0
    after: int | None = None
    reason: Reason | None = None
    note: str | None = None
    reused: bool = False

    @property
    def label(self) -> str:
        """The name that the user knows it by, which for a step is its factory's."""
        return self.id.rpartition(".")[2] if self.id and "." in self.id else self.name


class Sample(Struct, frozen=True, array_like=True, gc=False):
    """A point of an instrument's series, taken at a boundary of span `span`."""

    series: str
    unit: str
    time: float
    value: float
    span: int | None


class Remark(Struct, frozen=True):
    """A text tied to the span that was open: the compiler's output, or a warning."""

    span: int | None
    text: str


class Failure(Struct, frozen=True, omit_defaults=True):
    """The reason that a run failed.

    `span` is the innermost pass on the user's module that was open, if one was. `function` is the
    IR function that it was working on, and `rule` the DLight rule that raised, where known.
    """

    span: int | None
    message: str
    instrument: str | None = None
    traceback: str = ""
    function: str | None = None
    rule: str | None = None


class Invocation(Struct, frozen=True, array_like=True):
    """A call of a pass by a recorded script, which is the step `step` of the run's pipeline.

    The context's target is empty if there was none. A `fresh` call did not take the result of the
    one before. `input` is then the digest of its whole module in the archive, if that was kept.
    """

    step: str
    context: Context
    info: PassInfoFields
    fresh: bool
    input: str | None


@dataclass(eq=False)
class Run:
    """A run, finished or under way.

    One thread writes it, and only by appending or by replacing a whole span, so another may
    read it at any time. `fingerprint` identifies the files that it read.
    """

    project: Project
    uid: str = field(default_factory=new_uid)
    created: float = field(default_factory=time.time)
    versions: dict[str, str] = field(default_factory=dict)
    fingerprint: str = ""
    input_digest: str = ""
    """Identifies the module that a script made, in the workers that share it. It is not saved."""
    reads: dict[str, str] = field(default_factory=dict)
    """The stamp of each file that a plugin's pass or instrument read. It is not saved."""
    status: Status = "running"
    failure: Failure | None = None
    spans: list[Span] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    log: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)
    snapshots: int = 0
    archive: SnapshotArchive = field(default_factory=SnapshotArchive)
    origin: float | None = None
    """The reading of `time.monotonic` at the run's time 0, while it is under way."""
    file: Path | None = None
    """The run file that it was read from. Such a run has only its archive, and no modules."""
    command: tuple[str, ...] = ()
    """For a recording, the script and its arguments."""
    invocations: list[Invocation] = field(default_factory=list)
    has_target: bool = True
    """Whether the project's target means anything to the compiler that ran it."""
    profile: ModelProfile | None = None
    """The profile of the model that was built from its result, if one was taken."""

    def interrupt(self, status: Status, message: str) -> None:
        """End a run whose process died. Passes that are still open are marked as failed."""
        latest = list(self.lineage(len(self.spans) - 1 if self.spans else None))
        end = max([self.now(), *(span.end or span.start for span in latest)])
        chain = [span for span in latest if span.outcome == "running"]
        for span in chain:
            self.spans[span.index] = replace(
                span, outcome="failed", end=end, seconds=end - span.start
            )
        own = next((span.index for span in chain if span.role != "foreign"), None)
        self.failure, self.status = Failure(own, message), status

    def now(self) -> float:
        """The current time on the run's clock."""
        if self.status == "running" and self.origin is not None:
            return time.monotonic() - self.origin
        return max((span.end or span.start for span in self.spans if not span.depth), default=0.0)

    @property
    def seconds(self) -> float:
        """Wall time from the first pass's start to the last one's end, reused ones aside."""
        fresh = [s for s in self.spans if not s.reused and s.outcome != "skipped"]
        return max(s.end or s.start for s in fresh) - fresh[0].start if fresh else 0.0

    @property
    def final(self) -> int:
        """The last snapshot of the user's module that a whole pass produced."""
        return max((span.after or 0 for span in self.steps()), default=0)

    def lineage(self, index: int | None) -> Iterator[Span]:
        """A span and its ancestors, innermost first."""
        while index is not None:
            yield self.spans[index]
            index = self.spans[index].parent

    def culprit(self) -> Span | None:
        """The step, or the pass that a step requires, in which the run failed."""
        chain = list(self.lineage(self.failure.span if self.failure else None))
        return next((s for s in chain if s.role in ("step", "required")), next(iter(chain), None))

    def failure_log(self) -> str:
        """What the pass that failed wrote. If the run failed outside any pass, all of its log."""
        first = self.failure.span if self.failure else None
        if (culprit := self.culprit()) and culprit.step != BUILD.uid:
            first = culprit.index
        if first is None:
            return "".join(remark.text for remark in self.log)
        # The pass was still open at the end, so every later span is inside it.
        return "".join(r.text for r in self.log if r.span is not None and r.span >= first)

    def steps(self) -> list[Span]:
        """The steps that were reached, and the passes that they require."""
        return [span for span in self.spans if span.role in ("step", "required")]

    def leaves(self) -> list[Span]:
        """The `steps`, except Sequentials that ran others."""
        steps = self.steps()
        holders = {span.parent for span in steps}
        return [span for span in steps if span.index not in holders]

    def own_snapshots(self) -> Iterator[int]:
        """The snapshots of the user's module, in the order of the passes. A number may repeat."""
        return (n for s in self.spans if s.role != "foreign" for n in (s.before, s.after or 0))

    def foreign_counts(self) -> Counter[int]:
        """For each pass on the user's module, how many passes it ran on other modules."""
        hosts: dict[int | None, int] = {}
        for span in self.spans:
            if span.role == "foreign" and span.parent is not None:
                hosts[span.index] = hosts.get(span.parent, span.parent)
        return Counter(hosts.values())

    def step_path(self, span: Span) -> StepPath | None:
        """A span's path in the pipeline.

        None for the Build step and its passes, which are not in the user's pipeline.
        """
        return path_of(without_build(self.project).pipeline, span.step)

    def step_spans(self) -> dict[str | None, Span]:
        """Each step's own span, by the step's uid."""
        return {span.step: span for span in self.spans if span.role == "step"}
