"""A diagnosis in two steps: locate the culprit, then reduce the case and prove a reproducer."""

import tempfile
from contextlib import suppress
from dataclasses import replace as copied
from pathlib import Path

from msgspec.structs import replace

from workbench.analysis.diagnosis import report
from workbench.analysis.diagnosis.places import place_of
from workbench.api.checking import DifferentialChecker
from workbench.api.diagnosis.proof import prove
from workbench.api.diagnosis.reduction import Reduction
from workbench.api.diagnosis.search import locate
from workbench.api.jobs import JobContext, run_limits
from workbench.model.diagnosis import EVALUATION, FAULTS, Diagnosis
from workbench.model.errors import UserError
from workbench.model.project import Project
from workbench.protocol.diagnosis import WriteReproducer
from workbench.runner.task import memory_ceiling


class Diagnoser:
    """The diagnosis of one project: `locate`, then `reduce`.

    Its methods raise UserError only if the project cannot be run.
    """

    def __init__(self, jobs: JobContext, project: Project) -> None:
        self._jobs, self._project = jobs, project
        self._checker: DifferentialChecker | None = None
        self._can_build = False

    def locate(self) -> Diagnosis:
        self._jobs.say("Running the pipeline")
        self._can_build = EVALUATION in self._jobs.catalogue(self._project).abilities
        run = self._jobs.run(self._project)
        found, self._checker = locate(self._jobs, run, self._can_build)
        if span := found.culprit:
            run = found.run
            number = span.before if span.after is None else span.after
            with suppress(UserError):
                self._jobs.print_snapshots(run, [span.before, number])
                if found.kind in ("error", "ill-formed"):
                    snapshot = run.archive.snapshot(number)
                    found.place = place_of(found.message, snapshot, span.after is not None)
        return found

    def reduce(self, located: Diagnosis, reproducer: bool = True) -> Diagnosis:
        """A copy of the diagnosis, with the smallest project and, if asked, a proven script."""
        found = copied(located, notes=list(located.notes))
        if found.kind not in FAULTS:
            return found
        with tempfile.TemporaryDirectory(prefix="workbench-") as name:
            reduction = Reduction(self._jobs, found, self._checker, Path(name))
            if not reduction.shrink(functions=self._can_build):
                found.notes.append(
                    "The pipeline could not be reduced: the fault did not come back when the "
                    "passes up to it were run again as a plain list."
                )
            found.minimal = replace(reduction.project, input=self._project.input)
            found.dropped = reduction.dropped
            if reproducer:
                try:
                    self._prove(found, reduction, Path(name, "proof"))
                except UserError as error:
                    found.notes.append(f"There is no reproducer. {error}\n{error.detail}".strip())
        return found

    def _prove(self, found: Diagnosis, reduction: Reduction, folder: Path) -> None:
        self._jobs.say("Writing the reproducer, and running it once")
        limits = run_limits(self._project.limits)
        ceiling = limits.megabytes or int(memory_ceiling())
        request = WriteReproducer(
            project=replace(reduction.project, limits=replace(limits, megabytes=ceiling)),
            kind=found.kind,
            summary=f"{report.headline(found, numbered=False)}\n\n{found.message[:1000]}",
            store=str(self._jobs.store.folder),
            mismatch=reduction.mismatch,
            outside=reduction.outside,
        )
        script = self._jobs.ask(request, reduction.project)
        found.reproducer = prove(self._jobs, script, found.kind, limits, folder)
