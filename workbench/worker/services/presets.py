"""The handler that checks whether a pipeline's preset is out of date."""

from workbench.model.presets import OutdatedPreset, find_outdated
from workbench.protocol.presets import CheckPreset
from workbench.worker.session import WorkerSession, handle


@handle.register
def _check_preset(request: CheckPreset, session: WorkerSession) -> OutdatedPreset | None:
    project = request.project
    module = session.load(project)[0] if project.input else None
    compiler = session.compiler(project)
    return find_outdated(
        project,
        request.earlier,
        names=[preset.name for preset in compiler.describe().presets],
        expand=lambda name, context: compiler.preset(name, module, context),
    )
