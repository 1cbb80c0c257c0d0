"""Handlers for a run with the Build step: its generated code, and its lowered modules."""

from workbench.compilers.abilities.building import Building
from workbench.model.building import GeneratedCode
from workbench.model.stored_module import StoredModule
from workbench.protocol.building import GenerateCode, StoreLoweredModule, WhyNotRunnable
from workbench.protocol.messages import LimitsStarted, Progress
from workbench.worker.session import WorkerSession, handle


@handle.register
def _generate(request: GenerateCode, session: WorkerSession) -> list[GeneratedCode]:
    project = request.run.project
    module = session.module(request.run, request.number)
    compiler = session.compiler(project)
    session.link.send(Progress("Printing the code"))
    session.link.send(LimitsStarted())
    building = compiler.ability(Building)
    return building.code(building.artifact_of(compiler.clone(module), project.context))


@handle.register
def _store_lowered_module(request: StoreLoweredModule, session: WorkerSession) -> StoredModule:
    compiler = session.held(request.run).compiler
    snapshots = [session.module(request.run, number) for number in request.numbers]
    serializer = session.job_cache(request.store).serializer(compiler)
    assert serializer is not None
    return serializer.save(compiler.ability(Building).joined(snapshots))


@handle.register
def _why_not_runnable(request: WhyNotRunnable, session: WorkerSession) -> str | None:
    building = session.bare_compiler(request.project).ability(Building)
    return building.why_not_runnable(request.project.context)
