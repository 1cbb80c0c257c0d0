"""Shrinks a project for as long as the same fault stays."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from workbench.analysis.diagnosis.bisection import minimal
from workbench.api.checking import DifferentialChecker, checker_of, workload_of
from workbench.api.diagnosis.search import passes_of, pipeline_fault, stages_of, verdict_after
from workbench.api.jobs import JobContext
from workbench.model.catalogue import BUILT_IN_GROUP, SKIP_MATCHING
from workbench.model.diagnosis import Diagnosis
from workbench.model.errors import UserError
from workbench.model.pipeline import Call, find
from workbench.model.project import Project
from workbench.model.run import Run, Span
from workbench.protocol.diagnosis import ExtractFunctions, ListCalls
from workbench.protocol.jobs import Mismatch


class Reduction:
    """The search for the smallest project with a diagnosis's fault.

    `project` is the smallest that is known to have the fault, and `mismatch` what shows it.
    The fault is the same if it is of the same kind, in the same step, and in much the same words.
    Inputs with fewer functions are written to `folder`.
    """

    def __init__(
        self, jobs: JobContext, found: Diagnosis, checker: DifferentialChecker | None, folder: Path
    ) -> None:
        self._jobs, self._found, self._folder = jobs, found, folder
        self.project = found.run.project
        self.dropped: tuple[str, ...] = ()
        self.mismatch: Mismatch | None = None
        self.outside = False
        self._checkers = {_workload_key(found.run): checker} if checker else {}
        self._tried: dict[tuple[object, ...], bool] = {}
        self._last = found.culprit or found.suspects[-1]
        self._steps = _flattened(found.run, self._last)
        if checker and found.kind == "wrong-result":
            stages = [span for span in stages_of(found.run) if span.index <= self._last.index]
            self._note(checker, verdict_after(jobs, checker, found.run, stages).mismatch)

    def shrink(self, functions: bool) -> bool:
        """False if the fault does not come back from a plain list of the passes that ran."""
        spans, steps = self._found.run.spans, tuple(self._steps.values())
        busy = tuple(step for n, step in self._steps.items() if spans[n].outcome != "unchanged")
        # What SkipAfter skipped is not in the list, and the other built-in ones only watch.
        catalogue = self._jobs.catalogue(self.project)
        dropped = {e.id for e in catalogue.instruments if e.group == BUILT_IN_GROUP} - {
            SKIP_MATCHING
        }
        instruments = tuple(call for call in self.project.instruments if call.id not in dropped)
        starts = (steps[-1:], busy, steps)
        if not any(self._holds(pipeline=start, instruments=instruments) for start in starts):
            crashes = self._proves_a_crash(
                replace(self.project, pipeline=steps, instruments=instruments)
            )
            return crashes and self.shrink(functions)
        self._shrink_passes()
        minimal(self.project.plugins, lambda kept: self._holds(plugins=tuple(kept)))
        if functions:
            self._shrink_functions()
        self._shrink_passes()
        return True

    def _proves_a_crash(self, project: Project) -> bool:
        """A pass that reads stray memory raises or crashes by chance. The crash is its fault."""
        found = self._found
        if found.kind != "error":
            return False
        with suppress(UserError):
            run = self._jobs.run(project)
            culprit = run.culprit() if run.status == "crash" else None
            if run.failure and culprit and culprit.step == project.pipeline[-1].uid:
                found.notes.append(f"On one run it raised an error instead. {found.message}")
                found.kind, found.message, found.place = "crash", run.failure.message, None
                self._tried.clear()
        return found.kind == "crash"

    def _shrink_passes(self) -> None:
        *others, last = self.project.pipeline
        minimal(others, lambda kept: self._holds(pipeline=(*kept, last)))

    def _shrink_functions(self) -> None:
        whole = self.project
        calls = self._jobs.ask(ListCalls(whole), whole)
        inputs = {frozenset(calls): whole.input}

        def holds(roots: list[str]) -> bool:
            if not (names := _closure(roots, calls)):
                return False
            if names not in inputs:
                request = ExtractFunctions(whole, tuple(names), str(self._folder))
                inputs[names] = self._jobs.ask(request, whole)
            return self._holds(input=inputs[names])

        kept = _closure(minimal(list(calls), holds), calls)
        self.dropped = tuple(name for name in calls if name not in kept)

    def _holds(self, **changes: Any) -> bool:
        """Try `project` with some fields changed. If the fault is still there, keep the change."""
        candidate = replace(self.project, **changes)
        key = (_origin(candidate), *(step.uid for step in candidate.pipeline))
        if key not in self._tried:
            self._jobs.say(
                f"Reducing: trying {len(candidate.pipeline)} of {len(self._steps)} passes"
            )
            try:
                self._tried[key] = self._has_fault(self._jobs.run(candidate))
            except UserError:
                self._tried[key] = False
        if self._tried[key]:
            self.project = candidate
        return self._tried[key]

    def _has_fault(self, run: Run) -> bool:
        found, uid = self._found, run.project.pipeline[-1].uid
        if found.kind not in ("wrong-result", "ill-formed", run.status):
            return False
        broken = pipeline_fault(self._jobs, run)
        if found.kind != "wrong-result":
            if not broken or not broken.culprit:
                return False
            worded = found.kind in ("error", "ill-formed")
            alike = not worded or _gist(broken.message) == _gist(found.message)
            return alike and (broken.kind, broken.culprit.step) == (found.kind, uid)
        stages = stages_of(run)
        if broken or not stages or stages[-1].step != uid:
            return False
        name = _workload_key(run)
        if name not in self._checkers:
            self._checkers[name] = checker_of(self._jobs, workload_of(self._jobs, run))
        checker = self._checkers[name]
        if checker.reference is None:
            return False
        mismatch = verdict_after(self._jobs, checker, run, stages).mismatch
        if not mismatch or verdict_after(self._jobs, checker, run, stages[:-1]).mismatch:
            return False
        self._note(checker, mismatch)
        return True

    def _note(self, checker: DifferentialChecker, mismatch: Mismatch | None) -> None:
        # A script imports the plugins, so it cannot build a reference that they would alter.
        given = checker.reference is not None and checker.reference.outside
        self.mismatch, self.outside = mismatch, given or checker.plugins_alter_lowering()


def _flattened(run: Run, last: Span) -> dict[int, Call]:
    """The passes that ran up to `last`, by span. One that a Sequential required becomes a step."""
    steps = {}
    for span in passes_of(run):
        step = find(run.project.pipeline, span.step)
        if span.index > last.index:
            break
        if span.role == "step" and isinstance(step, Call):
            steps[span.index] = step
        elif span.id and (span is last or not isinstance(step, Call)):
            steps[span.index] = Call(span.id)
    return steps


def _closure(roots: Collection[str], calls: Mapping[str, Collection[str]]) -> frozenset[str]:
    reached, waiting = set(roots), list(roots)
    while waiting:
        new = calls.keys() & set(calls[waiting.pop()]) - reached
        reached |= new
        waiting += new
    return frozenset(reached)


def _origin(project: Project) -> tuple[str, ...]:
    """What decides the results of the input."""
    return (project.input.label if project.input else "", *project.plugins)


def _workload_key(run: Run) -> tuple[str, ...]:
    return (*_origin(run.project), run.input_digest)


def _gist(message: str) -> list[str]:
    """The opening words of a message, less what other passes may change: names and numbers."""
    words = re.sub(r"0x\w+|\"[^\"]*\"|'[^']*'", "", message.partition("\n")[0]).split()
    return [word for word in words if re.fullmatch(r"[A-Za-z-]{3,}[:,.]?", word)][:6]
