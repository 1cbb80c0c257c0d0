"""A run with the Build step, in which each pass that building adds is a span."""

from msgspec.structs import replace

from workbench.api.jobs import JobContext, build_limits
from workbench.model.building import BUILD, CODEGEN_PHASES, LOWERING_PHASES, with_build
from workbench.model.project import Project
from workbench.model.run import Run, Span
from workbench.model.stored_module import StoredModule
from workbench.protocol.building import StoreLoweredModule
from workbench.protocol.runs import RunRef


class BuildRun:
    """A run of a project's pipeline and then of the Build step. Making one runs it.

    `lowering` has the spans of the lowering passes, with their catalogue ids, and `codegen` those
    of code generation.
    """

    def __init__(self, jobs: JobContext, project: Project) -> None:
        self._jobs = jobs
        if project.limits.seconds:
            project = replace(project, limits=build_limits(project.limits))
        self.run: Run = jobs.run(with_build(project), reuse=True)
        self.lowering: list[Span] = []
        self.codegen: list[Span] = []
        catalogue, spans = jobs.catalogue(project), self.run.spans
        for span in spans:
            if span.step != BUILD.uid or span.parent is None:
                continue
            if spans[span.parent].name in LOWERING_PHASES:
                entry = catalogue.provider_of(span.name)
                spans[span.index] = replace(span, id=entry.id if entry else span.name)
                self.lowering.append(spans[span.index])
            elif span.name in CODEGEN_PHASES:
                self.codegen.append(span)

    def failed(self) -> Span | None:
        """The lowering pass or the phase of code generation in which the run failed."""
        chain = self.run.lineage(self.run.failure.span if self.run.failure else None)
        return next((span for span in chain if span in self.lowering + self.codegen), None)

    def changes(self) -> list[Span]:
        """The lowering passes that changed the module."""
        return [span for span in self.lowering if span.outcome == "changed"]

    def phase(self, span: Span) -> str:
        """Which of LOWERING_PHASES a lowering pass is in."""
        assert span.parent is not None
        return self.run.spans[span.parent].name

    def module_after(self, last: Span) -> StoredModule:
        """The whole module after a lowering pass, which may have been given only the kernels."""
        start = self.run.step_spans()[BUILD.uid].before
        results = [s.after for s in self.changes() if s.index <= last.index and s.after is not None]
        request = StoreLoweredModule(
            RunRef.of(self.run), (start, *results), str(self._jobs.store.folder)
        )
        return self._jobs.ask(request, self.run.project, key=self.run.uid)
