"""Whether each stage of a run still computes what the input does."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from workbench.analysis.experiments.lab import Lab, limited, patient
from workbench.model.errors import UserError
from workbench.model.run import Run, Span
from workbench.protocol.diagnosis import (
    AskSecondRuntime,
    Brief,
    Check,
    Mismatch,
    Observe,
    Prepare,
    PrepareSaved,
    Reference,
)
from workbench.protocol.messages import Request
from workbench.protocol.runs import RunRef, SaveModule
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

    If `isolated`, stages are built and run in a worker that never imported a plugin.

    `reference` is None if there is nothing to compare with. `input` is the verdict on the input
    itself, which only an outside reference can find wrong. `crashed` says that the input died on
    values that are certainly valid. `caveats` are short sentences on what weakens the check, and
    `notes` explain them.
    """

    def __init__(self, lab: Lab, run: Run, isolated: bool) -> None:
        self._lab, self._limits = lab, run.project.limits
        self._verdicts: dict[tuple[object, ...], Verdict] = {}
        self._altered: bool | None = None
        self.isolated = isolated
        self.builds = 0
        self.crashed = False
        self.caveats: list[str] = []
        self.notes: list[str] = []
        self.lowering: tuple[str, ...] = ()
        self.outside: Reference | None = None
        self.reference: Reference | None = None
        lab.say("Making inputs")
        try:
            with self._saved_input(run) as saved:
                briefing = lab.ask(
                    Brief(run.project, saved), patient(self._limits), without_plugins=isolated
                )
        except Interrupted as error:
            self.input = Verdict(obstacle=f"No inputs can be made for it. {error}")
            return
        self.lowering = briefing.lowering
        self.reference = self.outside = briefing.outside
        self.notes += briefing.notes
        if briefing.notes and not briefing.outside:
            self.caveats.append("No outside reference could run the model.")
        lab.say("Building and running the input")
        self.input = self._on_input(run)
        self.crashed &= not briefing.guessed

    @property
    def gaps(self) -> float:
        """How many of the input's functions cannot be checked: infinity for all of them."""
        if self.reference is None or self.input.obstacle:
            return float("inf")
        return len(self.reference.gaps)

    def verdict(self, run: Run, stages: list[Span]) -> Verdict:
        """On the IR after the last of `stages`, which are all that changed it so far."""
        if not stages:
            return self.input
        key = tuple((span.step, span.id) for span in stages)
        if key not in self._verdicts:
            number = stages[-1].after
            assert number is not None and self.reference is not None
            verdict = self._judged(run, number, self.reference, self.isolated)
            # A plugin's pass may add an op or a function that only the plugin defines.
            if verdict.obstacle and self.isolated:
                with_plugins = self._judged(run, number, self.reference, isolated=False)
                if not (with_plugins.mismatch and self.plugins_alter_lowering(run)):
                    verdict = with_plugins
            self._verdicts[key] = verdict
        return self._verdicts[key]

    def plugins_alter_lowering(self, run: Run) -> bool:
        """Whether the input computes something else when it is built with the plugins imported."""
        if not self.isolated or self.reference is None:
            return False
        if self._altered is None:
            self._altered = not self._judged(run, 0, self.reference, isolated=False).right
        return self._altered

    def _on_input(self, run: Run) -> Verdict:
        """Unless an outside reference says that it is wrong, the input becomes the reference."""
        outside, drift, mismatch = self.outside, None, None
        try:
            self._prepare(run, 0, self.isolated)
            # Lost precision is worth reporting even where it is within the measured noise.
            if outside and (drift := self._ran(Check(_without_noise(outside)), self.isolated)):
                mismatch = self._ran(Check(outside), self.isolated)
        except UserError as error:
            return Verdict(obstacle=str(error))
        own, obstacle = None, None
        try:
            own = self._ran(Observe(), self.isolated)
        except UserError as error:
            obstacle = str(error)
        if outside:
            standard = outside if mismatch else _without_noise(outside)
            imprecise = drift and self._loses_precision(run, standard, drift)
            if (imprecise and mismatch) or self._is_disputed(run, outside, mismatch):
                self.outside = None
            elif mismatch:
                return Verdict(mismatch)
        self.reference = own or self.outside
        return Verdict() if self.reference else Verdict(obstacle=obstacle)

    def _loses_precision(self, run: Run, outside: Reference, mismatch: Mismatch) -> bool:
        """Whether the input differs from the outside reference only through its 16-bit sums."""
        if not self._judged(run, 0, outside, self.isolated, widen=True).right:
            return False
        self.caveats.append("The model loses precision in 16-bit accumulation.")
        self.notes.append(
            f"{mismatch.message} This is lost precision, not a faulty input: TVM accumulates a "
            "float16 or bfloat16 sum in that dtype, and with float32 accumulation the results "
            "agree."
        )
        return True

    def _is_disputed(self, run: Run, outside: Reference, mismatch: Mismatch | None) -> bool:
        """Whether a second runtime sides with the input, against the outside reference."""
        expected = mismatch.expected if mismatch else outside.expected[0]
        try:
            with self._saved_input(run) as saved:
                request = AskSecondRuntime(run.project, outside.origin, expected, saved)
                second = self._lab.ask(
                    request, limited(self._limits), without_plugins=self.isolated
                )
        except UserError as error:
            self.notes.append(f"No second runtime confirms {outside.origin}. {error}")
            return False
        if not second or not second.difference:
            return False
        other = second.reference.origin
        self.caveats.append(f"{outside.origin} and {other} disagree with each other.")
        if not mismatch:
            side = outside.origin
        elif self._judged(run, 0, second.reference, self.isolated).right:
            side = other
        else:
            side = "neither"
        self.notes.append(
            f"With {other}, {second.difference} as with {outside.origin}. "
            f"The input module agrees with {side}."
        )
        return side == other

    def _judged(
        self, run: Run, number: int, reference: Reference, isolated: bool, widen: bool = False
    ) -> Verdict:
        try:
            self._prepare(run, number, isolated, widen)
            return Verdict(self._ran(Check(reference), isolated))
        except UserError as error:
            return Verdict(obstacle=str(error))

    def _prepare(self, run: Run, number: int, isolated: bool, widen: bool = False) -> None:
        self.builds += 1
        limits = patient(self._limits)
        try:
            if isolated:
                with self._saved(run, 0, number) as (first, snapshot):
                    request = PrepareSaved(run.project, first, snapshot, widen)
                    self._lab.ask(request, limits, without_plugins=True)
            else:
                self._lab.ask(Prepare(RunRef.of(run), number, widen), limits)
        except Interrupted as error:
            raise UserError(f"It cannot be built. {error}") from None

    def _ran(self, request: Request[Reply], isolated: bool) -> Reply:
        try:
            return self._lab.ask(request, limited(self._limits), without_plugins=isolated)
        except Interrupted as error:
            self.crashed |= error.status == "crash" and self.builds == 1
            raise UserError(f"It was built, but cannot be run. {error}") from None

    @contextmanager
    def _saved(self, run: Run, *numbers: int) -> Iterator[list[str]]:
        """Files that hold these snapshots, for a worker that cannot run the pipeline itself."""
        with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
            files = {number: str(Path(folder, f"{number}.json")) for number in numbers}
            for number, file in files.items():
                self._lab.ask(SaveModule(RunRef.of(run), number, file), patient(self._limits))
            yield [files[number] for number in numbers]

    @contextmanager
    def _saved_input(self, run: Run) -> Iterator[str | None]:
        if self.isolated:
            with self._saved(run, 0) as (file,):
                yield file
        else:
            yield None


def _without_noise(reference: Reference) -> Reference:
    expected = (replace(e, noise=(0.0,) * len(e.outputs)) for e in reference.expected)
    return replace(reference, expected=tuple(expected))


def judge_of(lab: Lab, run: Run) -> Judge:
    """A judge whose builds no plugin can alter, unless the input needs the plugins.

    A plugin can register a legalization or a global function for its whole process.
    """
    catalogue = lab.catalogue(run.project)
    if not catalogue.plugins or ".json" not in catalogue.outputs:
        return Judge(lab, run, isolated=False)
    isolated = None
    with suppress(UserError):
        isolated = Judge(lab, run, isolated=True)
    if isolated and not isolated.gaps:
        return isolated
    judge = Judge(lab, run, isolated=False)
    if isolated and isolated.gaps <= judge.gaps:
        return isolated
    judge.builds += isolated.builds if isolated else 0
    judge.caveats.append("The input needs the plugins, so the reference was built with them.")
    return judge
