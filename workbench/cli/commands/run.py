"""`workbench run`."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.project_options import ProjectOptions, takes_project
from workbench.cli.report import report
from workbench.cli.terminal import FAILED, JsonFlag, notice, on_interrupt, progress
from workbench.model.errors import UserError
from workbench.model.gating import list_warnings
from workbench.protocol.runs import WriteScript
from workbench.runner.engine import Engine
from workbench.runner.run_and_save import RunAndSave
from workbench.runner.worker import Worker
from workbench.storage import files, project_file
from workbench.storage.outputs import Outputs, check_outputs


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
    outputs: Outputs = [
        (output, "module"),
        (save_project, "project"),
        (save_run, "run"),
        (save_script, "other"),
    ]
    check_outputs(outputs)
    with Worker() as worker, progress() as show:
        project, catalogue = options.resolve(worker, show)
        options.check_outputs(outputs, project, worker)
        if output:
            catalogue.check_output(output)
        # Made first, since the run may take the worker and the loaded input with it.
        script = worker.submit(WriteScript(project)).result() if save_script else None
        job = RunAndSave(Engine(worker), show)
        with on_interrupt(job.stop):
            run = job.run(project)
            if save_project:
                job.attempt(lambda: project_file.save(project, save_project))
            if save_script and script:
                job.attempt(lambda: files.write_text(save_script, script))
            if output and run.status == "ok":
                job.attempt(lambda: job.save_module(run, output))
            if save_run:
                job.attempt(lambda: job.save_run(run, save_run))
    notice("".join(remark.text for remark in run.log), end="")
    for warning in list_warnings(project, catalogue, (span.name for span in run.spans)):
        notice(f"Warning: {warning}")
    for warning in job.warnings:
        notice(f"Warning: {warning}")
    report(run, as_json)
    if job.errors:
        raise UserError("\n".join(map(str, job.errors)), detail=job.errors[0].detail)
    if run.status != "ok":
        raise typer.Exit(FAILED)
