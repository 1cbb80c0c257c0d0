"""`workbench worth`."""

from typing import Annotated

import msgspec
import typer
from rich.table import Table

from workbench.analysis.experiments import worth
from workbench.analysis.experiments.lab import Lab
from workbench.analysis.experiments.worth import Variant
from workbench.cli.checks import Inputs, Seed, Sizes, with_checks
from workbench.cli.options import Repeated
from workbench.cli.project_options import ProjectOptions, takes_project
from workbench.cli.terminal import JsonFlag, console, print_json, progress
from workbench.model.errors import UserError, suggest
from workbench.model.pipeline import Step, Steps, path_of, walk
from workbench.runner.worker import Worker


@takes_project
def command(
    options: ProjectOptions,
    without: Annotated[
        Repeated, typer.Option(metavar="STEP", help="Time it with this step off too.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, help="Builds of each variant.")] = worth.ROUNDS,
    inputs: Inputs = None,
    seed: Seed = None,
    size: Sizes = None,
    as_json: JsonFlag = False,
) -> None:
    """Time the built model with the pipeline as it is, and with chosen steps off."""
    with Worker() as worker, progress() as show:
        project = with_checks(options.resolve(worker, show)[0], inputs, size, seed=seed)
        steps = [step for word in without or () for step in _steps_called(word, project.pipeline)]
        variants = worth.weigh(Lab(worker, show), project, steps, rounds)
    if as_json:
        print_json([_document(variant, project.pipeline) for variant in variants])
        return
    table = Table("pipeline", "latency", "kernel calls", "compile time", "", box=None)
    for variant in variants:
        table.add_row(*worth.cells(variant, variants[0]))
    kernels = Table("kernel", "calls", "time", "share", box=None)
    for cells in worth.kernel_cells(variants[0]):
        kernels.add_row(*cells)
    console().print(table, "", kernels)


def _steps_called(word: str, pipeline: Steps) -> list[Step]:
    steps = [step for _, step in walk(pipeline)]
    found = [step for step in steps if word == step.label or f".{step.id}".endswith(f".{word}")]
    if not found:
        near = suggest(word, (step.label for step in steps))
        raise UserError(f"The pipeline has no step called {word}.{near}")
    return found


def _document(variant: Variant, pipeline: Steps) -> dict[str, object]:
    off = variant.off
    document = {"off": off and off.id, "step": off and path_of(pipeline, off.uid)}
    if variant.error:
        return {**document, "error": variant.error}
    return {
        **document,
        "error": None,
        "latency": variant.latency._asdict(),
        "compile_time": variant.compile_time._asdict(),
        "kernel_calls": int(variant.kernel_calls.median),
        "run_by_build": variant.redone,
        "kernels": [msgspec.to_builtins(k) | {"share": share} for k, share in variant.kernels()],
    }
