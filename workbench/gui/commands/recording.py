"""Recording a script, and making a project of what it ran."""

from functools import partial
from pathlib import Path

from workbench.gui.actions import Choices, Command
from workbench.gui.commands.projects import may_discard
from workbench.gui.dialogs.files import ask_to_save
from workbench.gui.dialogs.record import RecordDialog
from workbench.gui.state.following import RecordingLaunch
from workbench.gui.state.notices import Notice
from workbench.gui.state.waiting import Activity, in_thread
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.main_window import main_window
from workbench.model import recording
from workbench.model.run import Run
from workbench.storage import project_file, recorded_project


@Command("recording.start", "Record a Script…", ("Run", 40), icon="record-circle-outline")
def record(workspace: Workspace) -> None:
    dialog = main_window(workspace).findChild(RecordDialog) or RecordDialog(workspace)
    if dialog.exec() and dialog.script:
        workspace.notices.withdraw("error", "run")
        RecordingLaunch(workspace, dialog.script)


@Command(
    "recording.project",
    "Make &Project from Recording",
    ("Run", 41),
    enabled=lambda w: (run := w.selection.run) and run.invocations and run.status != "running",
    submenu=True,
)
def project_choices(workspace: Workspace) -> Choices:
    run = workspace.selection.run
    return [
        (f"Part {number}: {part.summary}…", partial(make_project, workspace, run, part))
        for run in filter(None, [run])
        for number, part in enumerate(recording.parts(run), 1)
    ]


def make_project(workspace: Workspace, run: Run, part: recording.RecordedPipeline) -> None:
    """Make a project from the recording, which stays in the history for comparison."""

    def open_it(path: Path, notes: list[str]) -> None:
        if not may_discard(workspace):
            return
        workspace.document.open(path)
        if run.uid in workspace.own_recordings:
            workspace.document.trust()
        workspace.settings.remember(path)
        workspace.runs.add(run)
        workspace.selection.set_run(None)
        workspace.notices.withdraw("recording")
        workspace.notices.say(f"Saved {path}")
        if notes:
            notice = Notice(" ".join(notes[:3]), "warning", detail="\n".join(notes))
            workspace.notices.post("recording", notice)

    if path := ask_to_save(
        workspace, "Make project", "Projects (*.pwb)", project_file.SUFFIX, kind="project"
    ):
        saving = in_thread(lambda: recorded_project.save(run, part, path))
        workspace.background.when(
            saving, partial(open_it, path), activity=Activity("Making a project")
        )
