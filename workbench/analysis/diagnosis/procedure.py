"""A whole diagnosis, in its two halves: naming the culprit, and making a case against it."""

import tempfile
from contextlib import suppress
from dataclasses import replace as copied
from pathlib import Path

from msgspec.structs import replace

from workbench.analysis.diagnosis import report
from workbench.analysis.diagnosis.places import place_of
from workbench.analysis.diagnosis.proof import prove
from workbench.analysis.diagnosis.reduction import Reduction
from workbench.analysis.diagnosis.results import Judge
from workbench.analysis.diagnosis.search import locate
from workbench.analysis.experiments.lab import Lab, limited, patient
from workbench.model.diagnosis import EVALUATION, FAULTS, Diagnosis
from workbench.model.errors import UserError
from workbench.model.project import Project
from workbench.protocol.diagnosis import WriteReproducer
from workbench.runner.task import memory_ceiling


class Procedure:
    """Call `locate`, then `reduce`. Both raise UserError only if the project cannot be run."""

    def __init__(self, lab: Lab, project: Project) -> None:
        self._lab, self._project = lab, project
        self._judge: Judge | None = None
        self._can_build = False

    def locate(self) -> Diagnosis:
        self._lab.say("Running the pipeline")
        self._can_build = EVALUATION in self._lab.catalogue(self._project).abilities
        run = self._lab.run(self._project)
        found, self._judge = locate(self._lab, run, self._can_build)
        if span := found.culprit:
            number = span.before if span.after is None else span.after
            with suppress(UserError):
                self._lab.printed(run, [span.before, number])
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
            reduction = Reduction(self._lab, found, self._judge, Path(name))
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
        self._lab.say("Writing the reproducer, and running it once")
        limits = limited(self._project.limits)
        ceiling = limits.megabytes or int(memory_ceiling())
        request = WriteReproducer(
            replace(reduction.project, limits=replace(limits, megabytes=ceiling)),
            found.kind,
            f"{report.headline(found, numbered=False)}\n\n{found.message[:1000]}",
            reduction.mismatch,
            reduction.outside,
        )
        script = self._lab.ask(request, patient(limits))
        found.reproducer = prove(self._lab, script, found.kind, limits, folder)
