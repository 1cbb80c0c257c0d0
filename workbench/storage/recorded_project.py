"""Writes a part of a recording as a project, with its input beside it."""

from pathlib import Path

from msgspec.structs import replace

from workbench.model import recording
from workbench.model.project import Input
from workbench.model.run import Run
from workbench.storage import files, outputs, project_file

_NO_INPUT = (
    "The project has no input, since the recording does not hold the module. Choose the input in "
    "the window. To keep a module that has weights, record with --keep-weights."
)


def input_file(path: Path) -> Path:
    """Where the input of the project at `path` is written."""
    return path.absolute().with_suffix(".input.json")


def save(run: Run, part: recording.RecordedPipeline, path: Path) -> list[str]:
    """Save the project, and return a sentence on each way in which it differs from the script."""
    module = input_file(path)
    outputs.check_outputs([(path, "project"), (module if part.input else None, "module")])
    project, notes = recording.editable(run, part)
    if part.input is None:
        notes.append(_NO_INPUT)
    else:
        files.write_text(module, run.archive.function(part.input).text)
        project = replace(project, input=Input(str(module)))
    project_file.save(project, path)
    return notes
