"""`workbench show`."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.profile_report import print_profile
from workbench.cli.report import report
from workbench.cli.terminal import JsonFlag, console
from workbench.model import differences
from workbench.storage import run_file


def command(
    file: Annotated[Path, typer.Argument(help="A saved or recorded run (.pwbrun).")],
    settings: Annotated[
        bool, typer.Option("--settings", help="Start with the settings that made it.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Report each pass of a saved run, and its profile. No compiler is started."""
    run = run_file.load(file)
    if settings and not as_json:
        console().print("\n".join(differences.description(run)), end="\n\n")
    report(run, as_json)
    if run.profile and not as_json:
        print()
        print_profile(run.profile)
