"""`workbench export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from workbench.analysis import exports
from workbench.cli.terminal import notice
from workbench.model import recording, wording
from workbench.model.errors import UserError
from workbench.model.run import Run
from workbench.storage import recorded_project, run_file
from workbench.storage.outputs import OutputKind, check_outputs, files_read


def command(
    file: Annotated[Path, Argument(help="A saved or recorded run (.pwbrun).")],
    perfetto: Annotated[
        Path | None, Option(metavar="OUT.json", help="Chrome trace JSON, which Perfetto reads.")
    ] = None,
    html: Annotated[
        Path | None, Option(metavar="OUT.html", help="One self-contained page, with the diffs.")
    ] = None,
    csv: Annotated[Path | None, Option(metavar="OUT.csv", help="A row for each pass.")] = None,
    project: Annotated[
        Path | None, Option(metavar="OUT.pwb", help="An editable project, from a recording.")
    ] = None,
    part: Annotated[
        int, Option(metavar="N", min=1, help="The part of the recording to make the project from.")
    ] = 1,
) -> None:
    """Write a saved run in other programs' formats. No compiler is started."""
    asked: dict[exports.Format, Path | None] = {"perfetto": perfetto, "html": html, "csv": csv}
    outputs = {kind: path for kind, path in asked.items() if path}
    if not (outputs or project):
        raise UserError("Choose an output: --perfetto, --html, --csv or --project.")
    written: list[tuple[Path, OutputKind]] = [(path, "other") for path in outputs.values()]
    if project:
        written += [(project, "project"), (recorded_project.input_file(project), "module")]
    check_outputs(written, reads=[file])
    run = run_file.load(file)
    check_outputs(written, reads=files_read(run.project))
    for kind, path in outputs.items():
        exports.export(run, kind, path)
    if project:
        _write_project(run, part, project)


def _write_project(run: Run, number: int, path: Path) -> None:
    parts = recording.parts(run)
    if not parts:
        raise UserError("--project needs a recording in which a pass was called.")
    if number > len(parts):
        raise UserError(
            f"There is no part {number}. The recording has {wording.plural(len(parts), 'part')}."
        )
    for note in recorded_project.save(run, parts[number - 1], path):
        notice(f"Warning: {note}")
    if len(parts) > 1:
        notice(
            f"The project was made from part {number} of the recording. Choose another with --part:"
        )
        for count, part in enumerate(parts, 1):
            notice(f"  {count}: {part.summary}")
