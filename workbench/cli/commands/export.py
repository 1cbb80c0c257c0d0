"""`workbench export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from workbench.analysis import exports
from workbench.model.errors import UserError
from workbench.storage import run_file


def command(
    file: Annotated[Path, Argument(help="A saved or recorded run (.pwbrun).")],
    perfetto: Annotated[
        Path | None, Option(metavar="OUT.json", help="Chrome trace JSON, which Perfetto reads.")
    ] = None,
    html: Annotated[
        Path | None, Option(metavar="OUT.html", help="One self-contained page, with the diffs.")
    ] = None,
    csv: Annotated[Path | None, Option(metavar="OUT.csv", help="A row for each pass.")] = None,
) -> None:
    """Write a saved run in other programs' formats. No compiler is started."""
    asked: dict[exports.Format, Path | None] = {"perfetto": perfetto, "html": html, "csv": csv}
    outputs = {kind: path for kind, path in asked.items() if path}
    if not outputs:
        raise UserError("Say what to write: --perfetto, --html or --csv.")
    if len({path.resolve() for path in (file, *outputs.values())}) <= len(outputs):
        raise UserError("Give each output a name of its own, and not that of the run.")
    run = run_file.load(file)
    for kind, path in outputs.items():
        exports.export(run, kind, path)
