"""Running and stopping, and exporting a pipeline or its result."""

from workbench.gui.actions import Command
from workbench.gui.dialogs.files import ask_to_save
from workbench.gui.state.waiting import Activity
from workbench.gui.state.workspace import Workspace
from workbench.model.building import without_build
from workbench.protocol.runs import WriteScript
from workbench.storage import files


@Command(
    "run.start", "&Run", ("Run", 0), ("F5", "Ctrl+R"), "play", "good", lambda w: w.project.input
)
def start(workspace: Workspace) -> None:
    workspace.runs.start()


@Command(
    "run.stop",
    "&Stop",
    ("Run", 1),
    ("Shift+F5", "Ctrl+."),
    "stop",
    "error",
    lambda w: any(activity.stop for activity in w.background.activities),
)
def stop(workspace: Workspace) -> None:
    workspace.background.stop_all()


@Command("run.on-edit", "Re-run on &Edit", ("Run", 2), checked=lambda w: w.runs.rerun_on_edit)
def toggle_rerun(workspace: Workspace) -> None:
    runs, settings = workspace.runs, workspace.settings
    runs.rerun_on_edit = settings.rerun_on_edit = not runs.rerun_on_edit
    settings.save()
    run = workspace.selection.run
    if runs.rerun_on_edit and (run is None or without_build(run.project) != workspace.project):
        runs.rerun()


@Command("file.script", "Export &Python Script…", ("File", 30), enabled=lambda w: w.project.input)
def export_script(workspace: Workspace) -> None:
    project = workspace.compiler_client.runnable()
    if workspace.presets.defer(lambda: export_script(workspace)):
        return
    if path := ask_to_save(workspace, "Export script", "Python (*.py)", "_pipeline.py"):

        def write(text: str) -> None:
            files.write_text(path, text)
            workspace.notices.say(f"Wrote {path}")

        task = workspace.compiler_client.worker.submit(WriteScript(project))
        workspace.background.when(task, write, activity=Activity("Writing the script", task.stop))


@Command(
    "file.module", "E&xport Selected IR…", ("File", 31), enabled=lambda w: w.selected_ir.before
)
def export_module(workspace: Workspace) -> None:
    side = workspace.selected_ir.after or workspace.selected_ir.before
    assert side is not None
    point = side.point
    title = f"Export the IR ({point.label})"
    if path := ask_to_save(
        workspace, title, "Modules (*.py *.json *.txt)", "_ir.py", kind="module"
    ):
        task = workspace.compiler_client.engine.save_module(point.run, point.number, path)
        workspace.background.when(
            task,
            lambda _: workspace.notices.say(f"Wrote {path}"),
            activity=Activity("Writing the module", task.stop),
        )
