"""Opening, saving and exporting runs, and going back to the settings that made one."""

import tempfile
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from workbench.analysis import exports
from workbench.analysis.analysis_process import AnalysisProcess
from workbench.gui.actions import Choices, Command, FileKind
from workbench.gui.dialogs.files import ask_to_open, ask_to_save
from workbench.gui.state.following import RunFileFollower
from workbench.gui.state.notices import Notice
from workbench.gui.state.waiting import Activity, in_thread
from workbench.gui.state.workspace import Workspace
from workbench.model import differences
from workbench.model.building import without_build
from workbench.model.errors import UserError
from workbench.model.project import Project
from workbench.model.run import Run
from workbench.runner.task import stopped, was_stopped
from workbench.storage import run_file

FILTER = f"Runs (*{run_file.SUFFIX})"
_FORMATS: dict[exports.Format, tuple[str, str]] = {
    "html": ("HTML Report", ".html"),
    "perfetto": ("Chrome Trace for Perfetto", ".json"),
    "csv": ("CSV Table", ".csv"),
}


def _ended_run(workspace: Workspace) -> Run | None:
    run = workspace.selection.run
    return run if run and run.status != "running" else None


def watch(workspace: Workspace) -> None:
    def show_steps() -> None:
        """A window with no project of its own shows the steps of the selected file's run.

        With no input and no plugins, there is nothing to load or run.
        """
        run, document = workspace.selection.run, workspace.document
        own = document.path or document.modified or document.project.input
        if run and run.file and not (own or document.project.plugins):
            steps = without_build(
                Project(pipeline=run.project.pipeline, context=run.project.context)
            )
            if steps != document.project:
                document.take(steps)

    workspace.selection.run_changed.connect(show_steps)
    workspace.runs.progressed.connect(show_steps)


@FileKind("Runs", f"*{run_file.SUFFIX}", run_file.is_run)
def open_run(workspace: Workspace, path: Path) -> None:
    """Add the run to the history. One that is still being recorded is followed."""

    def show(reader: run_file.RunFileReader) -> None:
        workspace.settings.remember(path)
        RunFileFollower(workspace, reader)

    reading = in_thread(lambda: run_file.RunFileReader(path))
    workspace.background.when(reading, show, activity=Activity(f"Opening {path.name}"))


@Command("runs.open", "Open R&un…", ("File", 40))
def choose_run(workspace: Workspace) -> None:
    if path := ask_to_open(workspace, "Open run", FILTER):
        open_run(workspace, path)


@Command("runs.save", "Sa&ve Run…", ("File", 41), icon="archive-outline", enabled=_ended_run)
def save_run(workspace: Workspace) -> None:
    run = _ended_run(workspace)
    if run and (path := ask_to_save(workspace, "Save run", FILTER, run_file.SUFFIX, kind="run")):

        def done(_: None) -> None:
            workspace.settings.remember(path)
            workspace.notices.say(f"Saved {path}")

        def write() -> None:
            saving = in_thread(lambda: run_file.save(run, path))
            workspace.background.when(saving, done, activity=Activity("Saving the run"))

        _when_printed(workspace, run, write)


@Command("runs.export", "Expor&t Run", ("File", 42), enabled=_ended_run, submenu=True)
def export_choices(workspace: Workspace) -> Choices:
    return [(f"{name}…", partial(export, workspace, kind)) for kind, (name, _) in _FORMATS.items()]


def export(workspace: Workspace, kind: exports.Format) -> None:
    run, (name, suffix) = _ended_run(workspace), _FORMATS[kind]
    if run is None or not (path := ask_to_save(workspace, name, f"{name} (*{suffix})", suffix)):
        return

    def wait_for(work: Future[None], activity: Activity) -> None:
        workspace.background.when(
            work, lambda _: workspace.notices.say(f"Wrote {path}"), activity=activity
        )

    def write_report() -> None:
        analysis_process = AnalysisProcess()
        work = in_thread(lambda: _export_apart(analysis_process, run, kind, path))
        wait_for(work, Activity("Writing the report", lambda: in_thread(analysis_process.close)))

    if kind == "html":
        _when_printed(workspace, run, write_report)
    else:
        wait_for(in_thread(lambda: exports.export(run, kind, path)), Activity("Exporting the run"))


@Command(
    "runs.restore",
    "Restore Settin&gs of Run",
    ("Run", 30),
    icon="backup-restore",
    enabled=lambda w: (
        (run := _ended_run(w)) and run.project.input and without_build(run.project) != w.project
    ),
)
def restore(workspace: Workspace) -> None:
    if run := _ended_run(workspace):
        workspace.document.restore("Restore settings", without_build(run.project))
        workspace.notices.say(f"Restored the settings of {differences.title(run)}.")


@Command("runs.remove", "Remove Run from &History", ("Run", 31), icon="close", enabled=_ended_run)
def remove(workspace: Workspace) -> None:
    if run := _ended_run(workspace):
        workspace.runs.remove(run)


def _when_printed(workspace: Workspace, run: Run, carry_on: Callable[[], None]) -> None:
    """Complete the run's archive. If that cannot be done, carry on with a warning."""

    def failed(error: UserError) -> None:
        if was_stopped(error):
            workspace.notices.error(stopped())
            return
        text = f"Some of the run's IR is left out. {error}"
        workspace.notices.post("run-file", Notice(text, "warning", detail=error.detail))
        carry_on()

    activity = workspace.compiler_client.printing()
    printing = workspace.compiler_client.engine.printed(run, on_event=activity.hear)
    workspace.background.when(printing, lambda _: carry_on(), failed, activity)


def _export_apart(
    analysis_process: AnalysisProcess, run: Run, kind: exports.Format, path: Path
) -> None:
    try:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, Path(differences.title(run)).stem + run_file.SUFFIX)
            run_file.save(run, source)
            analysis_process.compute(
                exports.export_file, str(source), kind, str(path.absolute())
            ).result()
    finally:
        analysis_process.close()
