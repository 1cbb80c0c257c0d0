"""The options that say which inputs a built model is run on, and how results are compared."""

import math
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace
from typer import Option

from workbench.cli.options import Repeated
from workbench.model.diagnosis import MAX_ARRAY_BYTES, parse_size
from workbench.model.errors import UserError
from workbench.model.project import Project
from workbench.storage import files

Inputs = Annotated[Path | None, Option(help="An .npz of inputs, and perhaps of expected outputs.")]
Seed = Annotated[int | None, Option(min=0, max=2**31 - 1, help="For made-up inputs.")]
Sizes = Annotated[Repeated, Option(metavar="NAME=N", help="Fix a symbolic dimension.")]
Tolerance = Annotated[float | None, Option(min=0, help="By default it follows the dtype.")]


def with_checks(
    project: Project, inputs: Path | None, sizes: Repeated, **numbers: float | None
) -> Project:
    """What is given overrides the project's value. `numbers` are fields of Checks."""
    given: dict[str, object] = {name: value for name, value in numbers.items() if value is not None}
    for name, value in numbers.items():
        if not math.isfinite(value or 0):
            raise UserError(f"--{name} takes a finite number.")
    if inputs:
        files.check_size(inputs, MAX_ARRAY_BYTES)
        given["arrays"] = str(inputs.absolute())
    given["sizes"] = project.checks.sizes | dict(map(parse_size, sizes or ()))
    return replace(project, checks=replace(project.checks, **given))
