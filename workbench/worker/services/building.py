"""The handler that prints a build's code."""

from workbench.compilers.abilities.building import Building
from workbench.model.building import GeneratedCode
from workbench.protocol.building import GenerateCode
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
