"""Building the pipeline's result."""

from workbench.gui.actions import Command
from workbench.gui.state.workspace import Workspace
from workbench.model.building import BUILDING


def _can_build(workspace: Workspace) -> bool:
    return bool(workspace.project.input) and BUILDING in workspace.catalogue.abilities


@Command("run.build", "&Build", ("Run", 3), "F7", "hammer", enabled=_can_build, needs=BUILDING)
def build(workspace: Workspace) -> None:
    workspace.runs.start(reuse=True, build=True)
    workspace.reveal.emit("Code")
