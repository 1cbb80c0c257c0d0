"""A diagnosis in two steps: locate the faulty pass, then reduce the case and verify a
reproducer.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace as copied

from workbench.analysis.diagnosis.places import place_of
from workbench.api.checking import DifferentialChecker
from workbench.api.diagnosis.importing import ImportSearch
from workbench.api.diagnosis.script_compiles import locate_in_each
from workbench.api.diagnosis.search import locate
from workbench.api.diagnosis.smallest_case import SmallestCaseSearch
from workbench.api.jobs import JobContext
from workbench.model.diagnosis import EVALUATION, FAULTS, Diagnosis
from workbench.model.errors import UserError
from workbench.model.project import Project


class Diagnoser:
    """The diagnosis of one project: `locate`, then `reduce`.

    Its methods raise UserError only if the project cannot be run.
    """

    def __init__(self, jobs: JobContext, project: Project) -> None:
        self._jobs, self._project = jobs, project
        self._checker: DifferentialChecker | None = None
        is_model = project.input is not None and project.input.is_model
        self._import_search = ImportSearch(jobs, project) if is_model else None

    def locate(self) -> Diagnosis:
        """Locate the fault. If a script compiles several times, each compile is checked."""
        return locate_in_each(self._jobs, self._project, self._locate)

    def _locate(self, project: Project) -> Diagnosis:
        self._jobs.say("Running the pipeline")
        can_build = EVALUATION in self._jobs.catalogue(project).abilities
        try:
            run = self._jobs.run(project)
        except UserError as error:
            if self._import_search and (fault := self._import_search.of_load_error(error)):
                return fault
            raise
        found, self._checker = locate(self._jobs, run, can_build)
        if self._import_search and can_build:
            found = self._import_search.revise(found, self._checker)
        if span := found.culprit:
            run = found.run
            number = span.before if span.after is None else span.after
            with suppress(UserError):
                self._jobs.print_snapshots(run, [span.before, number])
                if found.kind in ("error", "ill-formed"):
                    snapshot = run.archive.snapshot(number)
                    found.place = place_of(found.message, snapshot, span.after is not None)
        return found

    def reduce(
        self,
        located: Diagnosis,
        reproducer: bool = True,
        test: bool = False,
        on_progress: Callable[[Diagnosis], None] = lambda found: None,
    ) -> Diagnosis:
        """A copy of the diagnosis, with the smallest case and, if asked, a proven script or test.

        `on_progress` gets the diagnosis after each gain.
        """
        if located.kind not in FAULTS:
            return copied(located, notes=list(located.notes))
        if self._import_search and located.stage == "import":
            return self._import_search.reproduce(located)
        search = SmallestCaseSearch(self._jobs, located, self._checker, on_progress)
        return search.run(reproducer=reproducer, test=test)
