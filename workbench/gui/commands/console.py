"""Running up to a step, and opening the console there."""

from msgspec.structs import replace

from workbench.gui.actions import Command
from workbench.gui.state.workspace import Workspace
from workbench.model import edits
from workbench.model.project import Project
from workbench.model.run import Run


@Command("run.to-step", "Run &to This Step", ("Run", 10), "F4", enabled=lambda w: w.selection.step)
def run_to_step(workspace: Workspace) -> None:
    workspace.runs.start(reuse=True, up_to=workspace.selection.step)


@Command(
    "run.console",
    "&Console at This Step",
    ("Run", 11),
    "Ctrl+J",
    "console",
    enabled=lambda w: w.project.input,
)
def console_at_step(workspace: Workspace) -> None:
    """Open the console after the selected step, or at the end of the pipeline.

    If the step fails, it gets the IR before it.
    """
    project, shown = workspace.compiler_client.runnable(), workspace.selection.run

    def so_far(whole: Project) -> Project:
        return replace(whole, pipeline=edits.up_to(whole.pipeline, workspace.selection.step))

    def open_there(run: Run) -> None:
        if point := workspace.selection.point():
            whole = workspace.selection.span is None
            workspace.reveal.emit("Console")
            workspace.console.open(point._replace(label="at the end") if whole else point)

    workspace.selection.set_anchor(None)
    reached = workspace.selection.span or not workspace.selection.step
    current = shown and not shown.file and so_far(shown.project) == so_far(project)
    if shown and current and reached and shown.status != "running":
        open_there(shown)
    else:
        workspace.runs.start(reuse=True, up_to=workspace.selection.step, then=open_there)
