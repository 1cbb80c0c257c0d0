"""Whether each stage of a run still computes what the input does."""

from typing import NamedTuple

from msgspec.structs import replace

from workbench.analysis.experiments.lab import Lab, limited, patient
from workbench.model.errors import UserError
from workbench.model.project import Project
from workbench.model.run import Run, Span
from workbench.protocol.diagnosis import Brief, Check, Mismatch, Observe, Prepare, Reference
from workbench.protocol.messages import Request
from workbench.protocol.runs import RunRef
from workbench.runner.task import Interrupted, Reply


class Verdict(NamedTuple):
    """Right, unless it has a `mismatch`, or an `obstacle` that kept it from being checked."""

    mismatch: Mismatch | None = None
    obstacle: str | None = None

    @property
    def right(self) -> bool | None:
        return None if self.obstacle else self.mismatch is None


class Judge:
    """Judges stages that come from one input. Making one builds and runs that input.

    `reference` is None if there is nothing to compare with. `input` is the verdict on the input
    itself, which only an outside reference can find wrong. `crashed` says that the input died on
    values that are certainly valid.
    """

    def __init__(self, lab: Lab, run: Run) -> None:
        self._lab, self._limits = lab, run.project.limits
        self._verdicts: dict[tuple[object, ...], Verdict] = {}
        self.builds = 0
        self.crashed = False
        self.lowering: tuple[str, ...] = ()
        self.outside: Reference | None = None
        self.reference: Reference | None = None
        lab.say("Making inputs")
        try:
            briefing = lab.ask(Brief(run.project), patient(self._limits))
        except Interrupted as error:
            self.input = Verdict(obstacle=f"No inputs can be made for it. {error}")
            return
        self.lowering = briefing.lowering
        self.reference = self.outside = briefing.outside
        lab.say("Building and running the input")
        self.input = self._on_input(run)
        self.crashed &= not briefing.guessed

    def verdict(self, run: Run, stages: list[Span]) -> Verdict:
        """On the IR after the last of `stages`, which are all that changed it so far."""
        if not stages:
            return self.input
        key = tuple((span.step, span.id) for span in stages)
        if key not in self._verdicts:
            assert stages[-1].after is not None
            self._verdicts[key] = self._judged(run, stages[-1].after)
        return self._verdicts[key]

    def is_right_without_plugins(self, project: Project) -> bool:
        """Whether the input is. A plugin can change what a pass of the lowering does."""
        if not project.plugins:
            return False
        bare = replace(project, pipeline=(), instruments=(), plugins=())
        try:
            return bool(self._judged(self._lab.run(bare), 0).right)
        except UserError:
            return False

    def _on_input(self, run: Run) -> Verdict:
        """Unless an outside reference says that it is wrong, the input becomes the reference."""
        verdict = self._judged(run, 0) if self.outside else None
        if verdict and not verdict.right:
            return verdict
        try:
            if verdict is None:
                self._prepare(run, 0)
            self.reference = self._ran(Observe())
        except UserError as error:
            return verdict or Verdict(obstacle=str(error))
        return Verdict()

    def _judged(self, run: Run, number: int) -> Verdict:
        assert self.reference is not None
        try:
            self._prepare(run, number)
            return Verdict(self._ran(Check(self.reference)))
        except UserError as error:
            return Verdict(obstacle=str(error))

    def _prepare(self, run: Run, number: int) -> None:
        self.builds += 1
        try:
            self._lab.ask(Prepare(RunRef.of(run), number), patient(self._limits))
        except Interrupted as error:
            raise UserError(f"It cannot be built. {error}") from None

    def _ran(self, request: Request[Reply]) -> Reply:
        try:
            return self._lab.ask(request, limited(self._limits))
        except Interrupted as error:
            self.crashed |= error.status == "crash" and self.builds == 1
            raise UserError(f"It was built, but cannot be run. {error}") from None
