"""`workbench run`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.project_options import ProjectOptions, takes_project
from workbench.cli.report import report
from workbench.cli.terminal import FAILED, JsonFlag, notice, progress
from workbench.model.errors import UserError
from workbench.model.gating import list_warnings
from workbench.model.run import Run
from workbench.protocol.runs import WriteScript
from workbench.runner.engine import Engine, Started
from workbench.runner.worker import Worker
from workbench.storage import files, project_file, run_file


@takes_project
def command(
    options: ProjectOptions,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--output",
            help="Write the final module: .py or .json; for TorchScript, .txt or .pt.",
        ),
    ] = None,
    save_project: Annotated[Path | None, typer.Option(help="Write a project (.pwb).")] = None,
    save_run: Annotated[
        Path | None, typer.Option(help="Write the run, with all its IR (.pwbrun).")
    ] = None,
    save_script: Annotated[
        Path | None, typer.Option(help="Write a script that does the same with the compiler alone.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run a pipeline on a module, and report each pass."""
    for path in filter(None, (output, save_script)):
        files.check_writable(path)
    if save_project:
        project_file.check_output(save_project)
    if save_run:
        run_file.check_replaceable(save_run)
    with Worker() as worker:
        engine = Engine(worker)
        with progress() as show:
            project, catalogue = options.resolve(worker, show)
            files.check_apart(options.files_read(project), (output, save_run, save_script))
            if output:
                catalogue.check_output(output)
            run = _wait(engine.run(project, on_event=show))
        sys.stderr.writelines(remark.text for remark in run.log)
        for warning in list_warnings(project, catalogue, (span.name for span in run.spans)):
            notice(f"Warning: {warning}")
        report(run, as_json)
        if save_project:
            project_file.save(project, save_project)
        if save_run:
            _save_run(engine, run, save_run)
        if save_script:
            files.write_text(save_script, worker.submit(WriteScript(project)).result())
        if run.status != "ok":
            raise typer.Exit(FAILED)
        if output:
            engine.save_module(run, run.final, output).result()


def _save_run(engine: Engine, run: Run, path: Path) -> None:
    """The IR of a run that killed its worker comes from a replay, which may fail in turn."""
    try:
        with progress() as show:
            engine.printed(run, on_event=show).result()
    except UserError as error:
        notice(f"Warning: {path} will lack the run's IR. {error}")
    run_file.save(run, path)


def _wait(started: Started) -> Run:
    """Ctrl+C stops the run, which is then reported like any other."""
    try:
        return started.finished.result()
    except KeyboardInterrupt:
        started.task.stop()
        return started.finished.result()
