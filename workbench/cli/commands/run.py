"""`workbench run`."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.api.running import RunAndSave, RunOutputs
from workbench.cli.jobs import command_jobs
from workbench.cli.project_options import ProjectOptions, takes_project
from workbench.cli.report import report, shown_log
from workbench.cli.terminal import FAILED, JsonFlag, notice, on_interrupt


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
        Path | None,
        typer.Option(help="Write a script that runs this pipeline with plain TVM or PyTorch."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run a pipeline on a module, and report each pass."""
    outputs = RunOutputs(module=output, project=save_project, run=save_run, script=save_script)
    options.check_outputs(outputs.listed)
    with command_jobs() as jobs:
        job = RunAndSave(jobs, options.resolve(jobs), outputs)
        with on_interrupt(job.stop):
            run = job.run()
    notice(shown_log(run), end="")
    for warning in job.warnings:
        notice(f"Warning: {warning}")
    report(run, as_json)
    job.raise_errors()
    if run.status != "ok":
        raise typer.Exit(FAILED)
