"""Building the pipeline's result, and exporting it as a library."""

from workbench.gui.actions import Command
from workbench.gui.dialogs.files import ask_to_save
from workbench.gui.state.workspace import Workspace
from workbench.model.building import BUILDING


def _can_build(workspace: Workspace) -> bool:
    return bool(workspace.project.input) and BUILDING in workspace.catalogue.abilities


@Command("run.build", "&Build", ("Run", 3), "F7", "hammer", enabled=_can_build, needs=BUILDING)
def build(workspace: Workspace) -> None:
    workspace.runs.start(reuse=True, build=True)
    workspace.reveal.emit("Code")


@Command(
    "file.export-library", "Export Librar&y…", ("File", 32), enabled=_can_build, needs=BUILDING
)
def export_library(workspace: Workspace) -> None:
    workspace.compiler_client.runnable()
    if workspace.presets.defer(lambda: export_library(workspace)):
        return
    filters = "Shared libraries (*.so);;Object files, to link elsewhere (*.tar)"
    if path := ask_to_save(workspace, "Export library", filters, ".so"):
        workspace.library_exporter.start(path)
