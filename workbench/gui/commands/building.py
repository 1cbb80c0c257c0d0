"""Building the pipeline's result, and exporting it as a library."""

from pathlib import Path

from workbench.gui.actions import Command
from workbench.gui.commands.inputs import with_shapes
from workbench.gui.commands.projects import may_discard
from workbench.gui.dialogs.files import ask_to_open, ask_to_save
from workbench.gui.state.waiting import Activity
from workbench.gui.state.workspace import Workspace
from workbench.model.building import BUILDING
from workbench.model.cpu_rules import FAST_PRESET, NATIVE_TARGET
from workbench.model.errors import UserError
from workbench.model.pipeline import Steps
from workbench.model.presets import with_preset
from workbench.model.project import Context, Input, Project
from workbench.protocol.runs import ExpandPreset
from workbench.storage.compiler_choice import compiler_of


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


@Command("file.fast-library", "Make a &Fast Library…", ("File", 33), icon="speedometer")
def make_fast_library(workspace: Workspace) -> None:
    """Start a project on a model, with the fast preset for this CPU, and export its library."""
    filters = "Models and modules (*.onnx *.pt2 *.py *.json);;All files (*)"
    path = ask_to_open(workspace, "Choose the model", filters)
    if path is None:
        return
    source = Input(str(path))
    if compiler_of(Project(source)) != "tvm":
        raise UserError(
            f"{path.name} is for TorchScript, which makes no library. "
            "Export the model with torch.export, or to ONNX, and choose that file."
        )
    with_shapes(workspace, source, lambda shaped: _start_fast_project(workspace, shaped))


def _start_fast_project(workspace: Workspace, source: Input) -> None:
    project = Project(source, context=Context(target=NATIVE_TARGET))

    def take(steps: Steps) -> None:
        if may_discard(workspace):
            workspace.document.reset(with_preset(project, FAST_PRESET, steps))
            workspace.settings.remember(Path(source.path))
            export_library(workspace)

    activity = Activity(f"Loading {source.name}")
    task = workspace.compiler_client.worker.submit(
        ExpandPreset(project, FAST_PRESET), activity.hear
    )
    activity.stop = task.stop
    workspace.background.when(task, take, activity=activity)
