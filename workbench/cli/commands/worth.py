"""`workbench worth`."""

from typing import Annotated

import typer
from rich.table import Table

from workbench.api import ablation, ablation_table
from workbench.api.ablation import PipelineVariant
from workbench.cli.jobs import command_jobs
from workbench.cli.options import Repeated
from workbench.cli.project_options import CheckedProjectOptions, takes_project
from workbench.cli.terminal import FAILED, JsonFlag, console, print_json


@takes_project
def command(
    options: CheckedProjectOptions,
    without: Annotated[
        Repeated,
        typer.Option(metavar="STEP", help="Also time the model with this step switched off."),
    ] = None,
    rounds: Annotated[
        int, typer.Option(min=1, help="How many times each variant is timed.")
    ] = ablation.ROUNDS,
    as_json: JsonFlag = False,
) -> None:
    """Check and time the built model with the pipeline as it is, and with chosen steps off."""
    with command_jobs() as jobs:
        project = options.resolve(jobs).project
        steps = ablation.steps_called(without or (), project.pipeline)
        variants = ablation.time_without_each_step(jobs, project, steps, rounds)
    if as_json:
        print_json([ablation.variant_result(variant, project.pipeline) for variant in variants])
    else:
        _print(variants)
    if any(variant.check.outcome == "differs" for variant in variants):
        raise typer.Exit(FAILED)


def _print(variants: list[PipelineVariant]) -> None:
    baseline = variants[0]
    table = Table(*ablation_table.HEADINGS, box=None)
    for variant in variants:
        table.add_row(*ablation_table.cells(variant, baseline))
    console().print(table, "", f"As it is: {baseline.check.message}")
    if baseline.kernel_times:
        kernels = Table(*ablation_table.KERNEL_HEADINGS, box=None)
        for cells in ablation_table.kernel_cells(baseline):
            kernels.add_row(*cells)
        console().print("", kernels)
