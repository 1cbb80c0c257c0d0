"""The handler that prints a build's code."""

from workbench.compilers.abilities.building import Building
from workbench.model.building import Code
from workbench.protocol.building import Generate
from workbench.protocol.messages import Armed, Progress
from workbench.worker.session import Session, handle


@handle.register
def _generate(request: Generate, session: Session) -> list[Code]:
    project = request.run.project
    module = session.module(request.run, request.number)
    compiler = session.compiler(project)
    session.link.send(Progress("Printing the code"))
    session.link.send(Armed())
    building = compiler.ability(Building)
    return building.code(building.artifact_of(compiler.clone(module), project.context))
